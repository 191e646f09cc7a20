"""The hub's other routes and credentials for an operation. Each is raced against the peers' one way of doing it."""

import hashlib
import json
from dataclasses import replace

from benchmarks.dataset import HERE, slugs_of
from benchmarks.load import CSRF_TOKEN

CHECK, MEMBERS, TENANTS = "permission check", "50 members", "my tenants"
BY_PARTNER, BY_APP, AUTHZEN = "check by a partner about a user", "check by an app's token", "check by AuthZEN"
PRINCIPALS = "my principals"
SESSIONS = {
    "cookie": lambda caller: ("Cookie", f"sessionid={caller.token}; csrftoken={CSRF_TOKEN}"),
    "X-Session-Token": lambda caller: ("X-Session-Token", caller.token),
}
# What the peers do in place of each.
STANDS_FOR = {
    **dict.fromkeys([BY_PARTNER, BY_APP, AUTHZEN], CHECK),
    PRINCIPALS: TENANTS,
    **{f"{name} by {way}": name for name in (CHECK, MEMBERS, TENANTS) for way in SESSIONS},
}

_SIGN_IN = """
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from accesspolicy.oidc.keys import published_keys
from accesspolicy.oidc.protocol import claims
from accesspolicy.oidc.protocol.grants import live_grant
from benchmarks.dataset import callers
from benchmarks.ways_in import id_of

# So that the tokens outlast the race.
claims.TOKEN_SECONDS = 3600
later, key, app = timezone.now() + timedelta(days=1), published_keys().first().id, App.objects.first()
for caller in callers():
    user = User.objects.get(id=id_of("usr", caller.person))
    session = {"_auth_user_id": user.id, "_auth_user_backend": settings.AUTHENTICATION_BACKENDS[0]}
    data = SessionStore().encode(session | {"_auth_user_hash": user.get_session_auth_hash()})
    Session(caller.token, data, later).save()
    member = Membership.objects.get(user=user, tenant_id=id_of("tnt", caller.tenant))
    sign_in = AppSignIn.objects.create(app=app, principal=member, auth_time=1, generation=1, expires_at=later)
    grant = live_grant(sign_in.id)
    print(caller.token, caller.tenant, claims.signed_tokens(grant, claims.present_claims(grant), key)["access_token"])
"""
_IMPORTS = "from datetime import timedelta\nfrom django.conf import settings\nfrom django.utils import timezone"


def id_of(prefix, number):
    """As `hub.sql` makes them."""
    return f"{prefix}_{hashlib.md5(f'{prefix}{number}'.encode()).hexdigest()[:24]}"


def of_workbench(hub, operations):
    """The hub must have an app by now."""
    partner = json.loads(hub.run("token", "create", "--partner", "--name", "Race", "--json"))["token"]
    lines = hub.run("shell", "-v0", "--command", _IMPORTS + _SIGN_IN, PYTHONPATH=str(HERE.parent)).splitlines()
    app_tokens = {(token, int(tenant)): access for token, tenant, access in map(str.split, lines)}
    check = operations[CHECK]

    def as_partner(caller):
        return "Authorization", f"Bearer {partner if (caller.token, caller.tenant) in app_tokens else caller.token}"

    def evaluation(caller):
        subject = {"type": "user", "id": id_of("usr", caller.person)}
        return {"subject": subject, "action": {"name": "write"}, "resource": {"type": "invoice", "id": "7"}}

    return {
        BY_PARTNER: replace(
            check, body=lambda c: {**check.body(c), "userId": id_of("usr", c.person)}, credential=as_partner
        ),
        BY_APP: replace(
            check, credential=lambda c: ("Authorization", f"Bearer {app_tokens.get((c.token, c.tenant), c.token)}")
        ),
        AUTHZEN: replace(
            check,
            path=lambda c: f"/api/tenants/tenant-{c.tenant}/access/v1/evaluation",
            body=evaluation,
            is_right=lambda c, a: a["decision"] is c.is_admin,
            sign="decision",
            credential=as_partner,
        ),
        PRINCIPALS: replace(
            operations[TENANTS],
            path=lambda _: "/api/me/principals",
            is_right=lambda c, a: {each["tenantSlug"] for each in a["data"]} == slugs_of(c.person),
            sign="tenantSlug",
        ),
        **{
            f"{name} by {way}": replace(operations[name], credential=credential)
            for name in (CHECK, MEMBERS, TENANTS)
            for way, credential in SESSIONS.items()
        },
    }
