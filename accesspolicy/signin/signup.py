"""Who may use the signup form, and where a person lands at each sign-in."""

from dataclasses import dataclass

from allauth.account.models import EmailAddress
from django.conf import settings
from django.db import transaction
from django.utils.crypto import constant_time_compare, salted_hmac

from accesspolicy.actions.creation import found_hub, may_found_hub
from accesspolicy.joining.admission import admit
from accesspolicy.joining.exclusions import exclusions_of
from accesspolicy.joining.invites import accept_invite, require_address_fits
from accesspolicy.joining.policy import signup_verdict, verdict_on
from accesspolicy.joining.signup_gate import Verdict
from accesspolicy.models import Invite, InviteUse
from accesspolicy.signin.held_invites import hold_invite, invites_held_by, lock_invites, opens_signup
from tenancy import audit
from tenancy.actions.accounts import create_account
from tenancy.authz.actors import COMMAND_LINE, acting_as
from tenancy.db.locks import lock_addresses, lock_hub
from tenancy.errors import Conflict, Forbidden, Refusal
from tenancy.models import Membership, Role, Tenant, User
from tenancy.text.addresses import clean_address
from tenancy.text.links import absolute

# An invite refused for one of these may work at a later sign-in.
_TEMPORARY_REFUSALS = ("quota_exceeded", "tenant_expired", "invite_paused")


@dataclass(frozen=True)
class Arrival:
    """The links that a visitor followed on the way to signing up or in."""

    invite: Invite | None = None
    setup_link: bool = False


def _setup_token() -> str:
    return salted_hmac("setup-link", "", algorithm="sha256").hexdigest()[:40]


def is_setup_token(token: str) -> bool:
    return constant_time_compare(token, _setup_token())


def setup_link() -> str:
    return absolute(f"/setup/{_setup_token()}/")


def invite_for_signup(arrival: Arrival) -> Invite | None:
    """The visitor's invite, if it can open one more account."""
    return arrival.invite if arrival.invite and opens_signup(arrival.invite) else None


def _is_first_signup(arrival: Arrival) -> bool:
    return arrival.setup_link or (settings.HUB.local and not User.objects.verified().exists())


def form_is_open(arrival: Arrival) -> bool:
    if Tenant.objects.root() is None:
        return _is_first_signup(arrival) or (settings.HUB.local and settings.HUB.signup_open)
    return settings.HUB.signup_open or invite_for_signup(arrival) is not None


def require_may_sign_up(arrival: Arrival, address: str) -> None:
    """Turns away early an address that would be refused even once it is verified."""
    if invite := invite_for_signup(arrival):
        require_address_fits(invite, address)
    elif not form_is_open(Arrival(setup_link=arrival.setup_link)):
        raise Forbidden(Verdict.SIGNUP_CLOSED.value, Verdict.SIGNUP_CLOSED.message)
    elif Tenant.objects.root():
        signup_verdict(address).require()


@transaction.atomic
def sign_up(arrival: Arrival, user: User) -> None:
    """Saves a new account and ties what they came with to it, so that it survives verification in another browser."""
    lock_addresses(user.email)
    if arrival.invite:
        lock_invites(arrival.invite)
    require_may_sign_up(arrival, user.email)
    if User.objects.filter(email=user.email).exists():
        raise Conflict("email_taken", "This address already has an account.", field="email")
    user.holds_setup_link = arrival.setup_link
    user.save()
    hold_invite(user, arrival.invite, user.email)
    audit.record(acting_as(user), "user.signed_up", user)


def provision(user: User, arrival: Arrival) -> Membership | Refusal | None:
    """Runs at each sign-in, and is safe to repeat. Returns where they joined, or why their invite was refused."""
    if not user.email_verified:
        return None
    invites = dict.fromkeys(filter(None, [*invites_held_by(user), arrival.invite]))
    if invites:
        return [_redeem(user, invite) for invite in invites][-1]
    if _has_history(user):
        return None
    user.holds_setup_link |= arrival.setup_link
    if Tenant.objects.root() is None and may_found_hub(user):
        found_hub(acting_as(user), user)
    root = Tenant.objects.root()
    if root is None or not verdict_on(user, root).admits:
        return None
    try:
        return admit(acting_as(user), user, root.id, Role.MEMBER, via="signup")
    except Refusal as refusal:
        return refusal


def _redeem(user: User, invite: Invite) -> Membership | Refusal:
    try:
        return accept_invite(acting_as(user), invite)
    except Refusal as refusal:
        if refusal.code not in _TEMPORARY_REFUSALS:
            waiting = InviteUse.objects.filter(user=user, invite=invite, stage=InviteUse.Stage.WAITING)
            waiting.update(stage=InviteUse.Stage.REFUSED)
        return refusal


def _has_history(user: User) -> bool:
    return User.objects.filter(id=user.id, provisioned=True).exists() or exclusions_of(user).exists()


def why_not_admitted(user: User) -> Verdict | None:
    if _has_history(user):
        return None
    root = Tenant.objects.root()
    if root is None:
        return None if user.email_verified else Verdict.EMAIL_UNVERIFIED
    verdict = verdict_on(user, root)
    return None if verdict.admits else verdict


@transaction.atomic
def set_up(*, email: str, name: str = "") -> tuple[User, Tenant]:
    """Makes the root and its first owner from the command line. Repeating it for an owner changes nothing."""
    lock_hub()
    address = clean_address(email)
    lock_addresses(address)
    if root := Tenant.objects.root():
        owner = root.memberships.active().filter(role=Role.OWNER, user__email=address).first()
        if owner is None or owner.user is None:
            raise Conflict(
                "already_set_up", "The hub has another owner. Add an operator with `member add --role owner`."
            )
        return owner.user, root
    user = User.objects.known().filter(email=address).first() or create_account(COMMAND_LINE, email=address, name=name)
    EmailAddress.objects.filter(user=user, email=address).update(verified=True)
    found_hub(COMMAND_LINE, user)
    return user, Tenant.objects.get(parent=None)
