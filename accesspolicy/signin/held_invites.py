"""An invite between a signup and its first sign-in. Only a verified address takes one of the invite's places."""

from django.db.models import Count, Exists, OuterRef, Q

from accesspolicy.joining.invites import InviteJudge, InviteState
from accesspolicy.joining.policy import signup_verdict
from accesspolicy.models import Invite, InviteUse
from tenancy.db.locks import lock_names
from tenancy.errors import Conflict
from tenancy.models import User

# Each signup sends mail, so a link allows only so many beyond its uses: this number, or its uses again if more.
SPARE_SIGNUPS = 9


def lock_invites(*invites: Invite) -> None:
    lock_names(*(f"signups by {invite.id}" for invite in invites))


def _has_free_place(invite: Invite) -> bool:
    verified = Exists(User.objects.verified().filter(id=OuterRef("user_id")))
    taken = Count("id", filter=~Q(stage=InviteUse.Stage.WAITING) | Q(verified))
    return bool(InviteUse.objects.filter(invite=invite).aggregate(taken=taken)["taken"] < invite.max_uses)


def opens_signup(invite: Invite) -> bool:
    if InviteJudge().state(invite) != InviteState.PENDING:
        return False
    most = invite.max_uses + max(invite.max_uses, SPARE_SIGNUPS)
    return InviteUse.objects.filter(invite=invite).count() < most and _has_free_place(invite)


def hold_invite(user: User | None, invite: Invite | None, address: str) -> None:
    """Keeps the invite until the address is verified, in whatever browser that happens.

    A signup for an address that has an account gives no user. It is counted all the same, since it sends mail.
    """
    if invite is None or invite.email not in ("", address) or not opens_signup(invite):
        return
    if user is not None:
        InviteUse.objects.get_or_create(invite=invite, user=user)
    elif not invite.email:
        InviteUse.objects.create(invite=invite)


def invites_held_by(user: User) -> list[Invite]:
    waiting = InviteUse.objects.filter(user=user, stage=InviteUse.Stage.WAITING).select_related("invite")
    return [use.invite for use in waiting.order_by("id")]


def require_place(user: User) -> None:
    """Call before a signup is verified. Otherwise a link would open more accounts on a closed hub than it has uses."""
    invites = invites_held_by(user)
    if not invites or user.holds_setup_link:
        return
    lock_invites(*invites)
    if not any(map(_has_free_place, invites)) and not signup_verdict(user.email).admits:
        raise Conflict("invite_used_up", "This invite has been used up since you signed up. Ask for a new one.")
