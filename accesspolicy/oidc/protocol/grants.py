"""A sign-in to an app as the protocol sees it, and the codes and refresh tokens that stand for it.

Each of those is the sign-in's id, a generation and a MAC of the two. So the hub stores none of them, and can tell
any spent one of the family from a guess.
"""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from accesspolicy.oidc.models import App, AppSignIn, LastChoice
from tenancy import audit, directory
from tenancy.authz.access import Access
from tenancy.authz.actors import acting_as
from tenancy.authz.credentials import Credential, CredentialKind, SignIn, SingleSignOn
from tenancy.db.sql import execute_prepared, fetch_prepared, on_postgresql
from tenancy.errors import NotFound, found
from tenancy.models import User
from tenancy.models.token import digest_of

CODE_LIFETIME = timedelta(minutes=5)
IDLE_LIFETIME = timedelta(days=30)
# In which two tabs that refresh at once, or a retry, are given the same next token.
GRACE = timedelta(seconds=5)
# Of one member in one app: so many sign-ins, and as many codes that wait for their exchange.
MAX_KEPT = 100

_SECRET = re.compile(r"wb[cr]_([0-9a-f]{24})_([0-9]{1,9})_[0-9a-f]{48}")

_GRANT = """
SELECT s.id, s.app_id, s.salt, s.redirect_uri, s.code_challenge, s.nonce, s.methods, s.auth_time, s.connection, s.reach,
    s.sso_realm, s.sso_at, m.role, t.id, t.slug, t.name, u.id, u.name, u.email,
    (SELECT verified FROM account_emailaddress WHERE user_id = u.id AND email = u.email)
FROM oidc_appsignin s
JOIN tenancy_membership m ON m.id = s.principal_id
JOIN tenancy_tenant t ON t.id = m.tenant_id
JOIN tenancy_user u ON u.id = m.user_id
WHERE s.id = %s AND s.expires_at > %s"""
# A generation ahead of the row's is genuine too: the hub has been restored from a backup since it was issued.
_SPEND = """
UPDATE oidc_appsignin SET generation = %(generation)s + 1, refreshed_at = %(now)s, expires_at = %(expires_at)s
WHERE id = %(id)s AND generation <= %(generation)s"""
# The commit would take these locks anyway, but after rows that the deletion of the app or the account then waits for.
_HOLD = "SELECT 1 FROM oidc_app a, tenancy_user u WHERE a.id = %s AND u.id = %s FOR KEY SHARE"


class Grant(NamedTuple):
    """A row of `AppSignIn`, with its person and its bench as they are now."""

    id: str
    app_id: str
    salt: str
    redirect_uri: str
    code_challenge: str
    nonce: str
    methods: str
    auth_time: int
    connection: str
    reach: str
    sso_realm: str
    sso_at: int
    role: str
    tenant_id: str
    tenant_slug: str
    tenant_name: str
    user_id: str
    name: str
    email: str
    email_verified: bool | None

    @property
    def credential(self) -> Credential:
        at = datetime.fromtimestamp(self.auth_time, UTC)
        sso = SingleSignOn(self.sso_realm, self.sso_at) if self.sso_realm else None
        sign_in = SignIn(tuple(self.methods.split()), at, self.connection or None, sso)
        return Credential(CredentialKind.APP, self.id, sign_in, self.reach or None, only_bench=self.tenant_id)


def secret_of(grant: Grant | AppSignIn, generation: int) -> str:
    """The code, for generation 0, and otherwise a refresh token."""
    mac = salted_hmac("app sign-in", f"{grant.id} {grant.salt} {generation}", algorithm="sha256").hexdigest()
    return f"{'wbr' if generation else 'wbc'}_{grant.id.removeprefix('sgn_')}_{generation}_{mac[:48]}"


@transaction.atomic
def issue_code(app: App, access: Access, *, session_key: str, at: datetime, **bound_to: str) -> str:
    """For a person whom the gate has admitted as a member, and who last proved who they are `at` that time.

    `bound_to` is the request's `redirect_uri`, `code_challenge` and `nonce`.
    """
    if on_postgresql() and not fetch_prepared(_HOLD, [app.id, access.actor.id]):
        raise NotFound
    credential, sso = access.actor.credential, access.actor.credential.sign_in.sso
    sign_in = AppSignIn.objects.create(
        app=app,
        principal_id=found(access.principal_id),
        session_digest=digest_of(session_key),
        methods=" ".join(dict.fromkeys(credential.sign_in.methods)),
        auth_time=int(at.timestamp()),
        connection=credential.sign_in.connection or "",
        reach=credential.reach or "",
        sso_realm=sso.realm if sso else "",
        sso_at=sso.at if sso else None,
        expires_at=timezone.now() + CODE_LIFETIME,
        **bound_to,
    )
    _drop_least_used(sign_in)
    audit.record(access, "app.signed_in", app)
    _remember_choice(app, access)
    return secret_of(sign_in, 0)


def _remember_choice(app: App, access: Access) -> None:
    """A bench's provider must not steer the person's own silent sign-ins away from another bench."""
    if access.actor.credential.reach:
        earlier = LastChoice.objects.filter(user_id=access.actor.id, app=app)
        if earlier.exclude(tenant__in=directory.own_tenants(access.actor)).exists():
            return
    choice = LastChoice(user_id=access.actor.id, app=app, tenant_id=access.tenant_id)
    LastChoice.objects.bulk_create(
        [choice], update_conflicts=True, unique_fields=["user", "app"], update_fields=["tenant"]
    )


def _drop_least_used(newest: AppSignIn) -> None:
    """Counted apart, so that no number of requests that are never finished signs anyone out."""
    theirs = AppSignIn.objects.filter(app_id=newest.app_id, principal_id=newest.principal_id).order_by("-expires_at")
    for rows in (theirs.filter(generation=0), theirs.filter(generation__gt=0)):
        if surplus := list(rows.values_list("id", flat=True)[MAX_KEPT:]):
            AppSignIn.objects.filter(id__in=surplus).delete()


def live_grant(sign_in_id: str) -> Grant | None:
    rows = fetch_prepared(_GRANT, [sign_in_id, timezone.now()])
    return Grant(*rows[0]) if rows else None


def grant_behind(secret: str) -> tuple[Grant, int] | None:
    """The grant and generation of a genuine code or refresh token, spent or not."""
    match = _SECRET.fullmatch(secret)
    if match and (grant := live_grant(f"sgn_{match[1]}")):
        generation = int(match[2])
        if constant_time_compare(secret, secret_of(grant, generation)):
            return grant, generation
    return None


def spend(grant: Grant, generation: int) -> bool:
    """False if it was spent before. Then one of its two holders stole it, so the whole sign-in ends."""
    now = timezone.now()
    change = {"id": grant.id, "generation": generation, "now": now, "expires_at": now + IDLE_LIFETIME}
    if execute_prepared(_SPEND, change).rowcount:
        return True
    just_spent = AppSignIn.objects.filter(id=grant.id, generation=generation + 1, refreshed_at__gt=now - GRACE)
    if generation and just_spent.exists():
        return True
    with transaction.atomic():
        if end(grant.id):
            person, app = acting_as(User(id=grant.user_id, email=grant.email)), App.objects.get(id=grant.app_id)
            reused = {"reused": "refresh_token" if generation else "code"}
            audit.record(person, "app.token_reused", app, after=reused, tenant_id=grant.tenant_id)
    return False


def end(sign_in_id: str) -> bool:
    return bool(AppSignIn.objects.filter(id=sign_in_id).delete()[0])
