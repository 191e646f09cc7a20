"""The first sign-in to an existing account through an identity at a provider.

A provider's word for an address opens only an account that nobody has used. Any other takes a code mailed to it. The
identity is connected last, so that it never outlasts a sign-in that failed the account's second factor.
"""

from enum import StrEnum

from allauth.account.models import EmailAddress, Login
from allauth.account.stages import LoginStage
from allauth.core.internal import ratelimit
from allauth.socialaccount.models import SocialAccount, SocialLogin
from django.db import transaction
from django.http import HttpRequest

from accesspolicy.signin.answers import refusal_answer
from tenancy import audit
from tenancy.authz.actors import acting_as
from tenancy.db.locks import lock_addresses
from tenancy.errors import Conflict, Forbidden, Refusal, TooFast
from tenancy.models import Membership, Role, User

# Keys of `SocialLogin.state`, which allauth keeps in the session between the steps of a sign-in.
_PROOF = "first_link"
_WAS_VERIFIED = "first_link_was_verified"
# Among a `Login`'s signal arguments, it asks for a mailed code.
BY_CODE = "by_code"


class Proof(StrEnum):
    """How a visitor shows that the account's mailbox is theirs."""

    ALREADY_GIVEN = "already_given"
    MAILED_CODE = "mailed_code"


def is_unused(user: User) -> bool:
    """Whether the account was made for someone who has yet to come, and holds no operator's power."""
    return not (
        user.last_login
        or user.has_usable_password()
        or SocialAccount.objects.filter(user=user).exists()
        or Membership.objects.filter(user=user, tenant__parent=None, role=Role.OWNER).exists()
    )


def _require_no_other_identity(user: User, identity: SocialAccount) -> None:
    """An address can pass to someone else, while an identity never does."""
    if SocialAccount.objects.filter(user=user, provider=identity.provider).exclude(uid=identity.uid).exists():
        raise Forbidden(
            "identity_mismatch",
            "The account with this address has another identity at that provider. If the account is yours, sign in "
            "another way and connect this one under Your account → Single sign-on.",
        )


def begin_first_link(request: HttpRequest, sociallogin: SocialLogin, user: User, proof: Proof) -> None:
    """Turns the sign-in of a new identity into one to this account, which goes on through allauth's stages."""
    _require_no_other_identity(user, sociallogin.account)
    sociallogin.user = user
    sociallogin.state |= {_PROOF: proof, _WAS_VERIFIED: user.email_verified}
    if proof == Proof.ALREADY_GIVEN:
        EmailAddress.objects.filter(user=user, email=user.email).update(verified=True)
    else:
        count_code(request, user)


def count_code(request: HttpRequest, user: User) -> None:
    # allauth's public function for this skips GET requests, and a provider's callback is one.
    if not ratelimit.consume(request, app="allauth.account", action="first_link_code", key=user.id, limit_get=True):
        raise TooFast("too_many_codes", "Too many codes were sent to this address. Wait ten minutes and try again.")


def pending_link(login: Login) -> SocialLogin | None:
    sociallogin = (login.signal_kwargs or {}).get("sociallogin")
    return sociallogin if sociallogin and _PROOF in sociallogin.state else None


def needs_code(login: Login) -> bool:
    link = pending_link(login)
    return BY_CODE in (login.signal_kwargs or {}) or (link is not None and link.state[_PROOF] != Proof.ALREADY_GIVEN)


@transaction.atomic
def _connect(request: HttpRequest, link: SocialLogin, user: User) -> None:
    lock_addresses(user.email)
    identity = link.account
    _require_no_other_identity(user, identity)
    if holder := SocialAccount.objects.filter(provider=identity.provider, uid=identity.uid).first():
        if holder.user_id != user.id:
            raise Conflict("connected_other", "That identity has just been connected to another account.")
        return
    if not link.state[_WAS_VERIFIED]:
        if user.has_usable_password() and not user.last_login:
            # Whoever chose an imported password never showed that the address was theirs.
            user.set_unusable_password()
            user.save(update_fields=["password"])
        audit.record(acting_as(user), "user.email_verified", user, after={"emailVerified": True})
    # `connect` saves every field of the account, so it gets the current row.
    link.connect(request, User.objects.select_for_update(no_key=True).get(id=user.id))


class ConnectIdentityStage(LoginStage):
    key = "connect_identity"

    def handle(self) -> tuple[object, bool]:
        if link := pending_link(self.login):
            try:
                _connect(self.request, link, self.login.user)
            except Refusal as refusal:
                return refusal_answer(self.request, "That sign-in did not work", refusal), False
        return None, True
