"""A new name or address from the provider. An account is its person's, so the bench changes only one that it made."""

from datetime import timedelta
from typing import NamedTuple

from allauth.account.models import EmailAddress
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.core import signing
from django.core.cache import cache
from django.core.mail import send_mail
from django.db import transaction
from django.template.loader import render_to_string

from accesspolicy.oidc.models import AppSignIn
from accesspolicy.scim.models import Problem, ScimUser
from accesspolicy.scim.provisioning.members import account_name
from accesspolicy.signin.passwords import personal_tokens
from accesspolicy.sso.people import belongs_outside, verified_domain
from tenancy import audit
from tenancy.actions.accounts import evict_unproven_claims
from tenancy.actions.tokens import revoke_all
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor, acting_as
from tenancy.db.locks import lock_addresses
from tenancy.errors import Conflict, Forbidden, NotFound, found
from tenancy.models import Status, User
from tenancy.models.token import digest_of
from tenancy.outbox.mail import mail_of
from tenancy.text.links import absolute

LINK_LIFETIME = timedelta(days=7)
SECONDS_BETWEEN_MAILS = 24 * 3600

_SALT = "scim address change"


def has_factor(account: User) -> bool:
    return bool(Authenticator.objects.filter(user=account).exists())


def _is_the_benchs_own(user: ScimUser, account: User) -> bool:
    return bool(
        user.made_account
        and not account.has_usable_password()
        and not has_factor(account)
        and not SocialAccount.objects.filter(user=account).exists()
        and not belongs_outside(account, user.tenant_id)
        and verified_domain(user.tenant_id, account.email)
    )


def _obstacle(user: ScimUser, account: User) -> str:
    domain = verified_domain(user.tenant_id, user.address)
    # A guest is not even asked: one press in a mail from the hub would give their whole account to a stranger.
    if domain is None or domain.lapsed or not verified_domain(user.tenant_id, account.email):
        return Problem.ADDRESS_NOT_VERIFIED
    return Problem.EMAIL_TAKEN if User.objects.known().filter(email=user.address).exists() else ""


def follow(access: Access, user: ScimUser, *, address: bool, name: bool) -> None:
    """The flags say what the provider changed. The new address is locked, and the caller saves `user`."""
    if not (address or name) or user.member is None or user.member.status == Status.REMOVED:
        return
    # Waits for whoever is giving the account a password, a factor or a membership just now.
    account = found(User.objects.select_for_update().filter(id=user.member.user_id or "").first())
    own = _is_the_benchs_own(user, account)
    if name and own:
        before, account.name = {"name": account.name}, account_name(user)
        account.save(update_fields=["name"])
        audit.record_change(access, "user.updated", account, before, {"name": account.name})
    if not address:
        return
    problem = "" if user.address == account.email else _obstacle(user, account)
    if user.address != account.email and not problem:
        if own:
            _move(access, account, user)
            _end_own_sign_ins(access, account)
        else:
            problem = Problem.ADDRESS_UNCONFIRMED
            _ask_to_confirm(user, account, to=account.email)
    if user.problem in ("", Problem.ADDRESS_UNCONFIRMED, Problem.ADDRESS_NOT_VERIFIED, Problem.EMAIL_TAKEN):
        user.problem = problem


def _move(by: Access | Actor, account: User, user: ScimUser) -> None:
    evict_unproven_claims(user.address, keep=account)
    before, account.email = {"email": account.email}, user.address
    account.save(update_fields=["email"])
    EmailAddress.objects.filter(user=account).delete()
    EmailAddress.objects.create(user=account, email=account.email, primary=True, verified=True)
    audit.record(by, "user.updated", account, before=before, after={"email": account.email}, tenant_id=user.tenant_id)


def _end_own_sign_ins(access: Access, account: User) -> None:
    """They reach every bench, and whoever opened them showed only the old mailbox."""
    # Django ends the sessions that were signed with the value before.
    account.set_unusable_password()
    account.save(update_fields=["password"])
    revoke_all(access.actor, personal_tokens(account).filter(reach=None))
    AppSignIn.objects.filter(principal__user=account, reach="").delete()


def _mail_link(user: ScimUser, account: User, *, to: str) -> None:
    """The old address's link is for whichever address is wanted when it is opened. The new one's is for itself."""
    key = signing.dumps([user.member_id, digest_of(account.email), digest_of(to)], salt=_SALT)
    context = {"bench": user.tenant.name, "old": account.email, "address": user.address}
    template = "new_address" if to == account.email else "new_mailbox"
    with mail_of(user.tenant_id):
        body = render_to_string(f"scim/mail/{template}.txt", context | {"url": absolute(f"/new-address/{key}/")})
        send_mail("Confirm the new address of your account", body, None, [to])


def _ask_to_confirm(user: ScimUser, account: User, *, to: str) -> None:
    if cache.add(f"scim-address:{user.member_id}:{digest_of(account.email + to)}", True, SECONDS_BETWEEN_MAILS):
        _mail_link(user, account, to=to)


class AskedChange(NamedTuple):
    user: ScimUser
    account: User
    # The link went to the new address, which happens only once the old one has agreed.
    is_last_step: bool


def change_asked(key: str) -> AskedChange:
    """What a mailed link is about."""
    try:
        member_id, old, mailed_to = signing.loads(key, salt=_SALT, max_age=LINK_LIFETIME)
    except signing.BadSignature:
        raise NotFound from None
    asking = ScimUser.objects.filter(member_id=member_id, problem=Problem.ADDRESS_UNCONFIRMED)
    user = found(asking.exclude(member__status=Status.REMOVED).select_related("member__user", "tenant").first())
    account = found(found(user.member).user)
    if digest_of(account.email) != old or mailed_to not in (old, digest_of(user.address)):
        raise NotFound
    return AskedChange(user, account, mailed_to != old)


@transaction.atomic
def confirm_change(key: str, address: str, visitor: Actor | None) -> None:
    """`address` is the one that they were shown. Other benches trust it, so its own mailbox has the last word."""
    lock_addresses(change_asked(key).account.email, address)
    user, account, is_last_step = change_asked(key)
    if has_factor(account) and not is_last_step:
        # A mailbox alone never passes a second factor.
        if visitor is None or visitor.user_id != account.id:
            raise Forbidden("session_required", f"Sign in as {account.email}, then open this link again.")
        visitor.require_session()
    if address != user.address:
        raise Conflict("changed_meanwhile", "The bench has asked for another address since. Open the link again.")
    if obstacle := _obstacle(user, account):
        raise Conflict(obstacle, str(Problem(obstacle).label))
    if is_last_step:
        _move(acting_as(account), account, user)
        ScimUser.objects.filter(id=user.id).update(problem="")
    else:
        _ask_to_confirm(user, account, to=user.address)
