"""Judges, revokes and accepts invites."""

from collections.abc import Callable, Collection
from datetime import datetime
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from accesspolicy.joining.admission import admit, membership_of, require_not_removed
from accesspolicy.joining.revocations import revoke_groups
from accesspolicy.joining.rooms import managing_role
from accesspolicy.joining.signup_gate import Verdict
from accesspolicy.models import Invite, InviteRevocation, InviteUse
from accesspolicy.open_invites import unspent
from tenancy import audit
from tenancy.actions.group_members import Place, beyond_giver, change_places_unguarded
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor, ActorKind
from tenancy.authz.credentials import Credential, naming
from tenancy.authz.gate import ask_about
from tenancy.db.locks import lock_tenants
from tenancy.db.sql import among, as_array, fetch_planned_anew, fetch_prepared
from tenancy.errors import Conflict, Forbidden, found
from tenancy.models import Kind, Membership, Role, Status, Tenant, Token, User
from tenancy.models.membership import outranks
from tenancy.models.token import digest_of
from tenancy.text.downloads import batches

_BATCH = 2000
# One look-up an address. Given `email = ANY(…)`, PostgreSQL reads all the invites of a bench that it thinks small.
# Without the `||` it does that for each address, through another index, until the table is first analyzed.
_TO_ADDRESSES = """SELECT (
    SELECT string_agg(id, ' ') FROM accesspolicy_invite
    WHERE email = value AND tenant_id || '' = %(tenant)s AND revoked_at IS NULL
) FROM unnest(CAST(%(addresses)s AS text[])) value"""


class InviteState(StrEnum):
    PENDING = "pending"
    PAUSED = "paused"
    REVOKED = "revoked"
    EXPIRED = "expired"
    USED_UP = "used_up"


_DEAD_ENDS = {
    InviteState.PAUSED: "This invite is paused. Try it again later, or ask for a new one.",
    InviteState.REVOKED: "This invite was revoked. Ask for a new one.",
    InviteState.EXPIRED: "This invite has expired. Ask for a new one.",
    InviteState.USED_UP: "This invite has been used up. Ask for a new one.",
}


def invites_of(access: Access) -> QuerySet[Invite]:
    access.require_see("invites")
    return Invite.objects.filter(tenant_id=access.tenant_id)


class _Maker(NamedTuple):
    """What a maker's invites to one tenant depend on."""

    highest_role_to_give: str | None
    paused: bool
    # By role, the time up to which they are revoked.
    revoked_until: dict[str, datetime]


class InviteJudge:
    """Tells the state of invites, asking the gate once for each maker."""

    def __init__(self) -> None:
        self._makers: dict[tuple[str | None, ...], _Maker] = {}
        self._may_give: dict[tuple[str, ...], bool] = {}

    def state(self, invite: Invite) -> InviteState:
        if invite.revoked_at:
            return InviteState.REVOKED
        if invite.uses >= invite.max_uses:
            return InviteState.USED_UP
        if invite.expires_at <= timezone.now():
            return InviteState.EXPIRED
        key = (invite.maker_id, invite.via_id, invite.tenant_id)
        if key not in self._makers:
            self._makers[key] = _maker_of(invite)
        maker = self._makers[key]
        if invite.role in maker.revoked_until and invite.created_at <= maker.revoked_until[invite.role]:
            return InviteState.REVOKED
        if maker.paused:
            return InviteState.PAUSED
        if outranks(invite.role, maker.highest_role_to_give):
            return InviteState.REVOKED
        # It does not go ahead without its groups, since one of them may be what restricts the newcomer.
        return InviteState.PENDING if self._maker_may_give_groups(invite) else InviteState.PAUSED

    def _maker_may_give_groups(self, invite: Invite) -> bool:
        if not invite.group_ids or invite.maker_kind in (ActorKind.PARTNER, ActorKind.SYSTEM):
            return True
        key = (invite.maker_id, invite.tenant_id, *invite.group_ids)
        if key not in self._may_give:
            [maker] = ask_about([(_credential_of_maker(invite), invite.tenant_id)])
            self._may_give[key] = bool(
                maker and maker.may("manage", "groups") and not beyond_giver(maker, invite.group_ids)
            )
        return self._may_give[key]


def _credential_of_maker(invite: Invite) -> Credential:
    return naming(invite.maker_id if invite.maker_kind == ActorKind.USER else None, invite.maker_id)


def _bench_id(tenant: Tenant) -> str:
    return tenant.id if tenant.kind == Kind.BENCH else found(tenant.parent_id)


def _maker_of(invite: Invite) -> _Maker:
    maker_id, kind, bench_id = invite.maker_id, invite.maker_kind, _bench_id(invite.tenant)
    highest: str | None = None
    # Revoking a partner token revokes its invites, unless they were kept on purpose.
    if kind in (ActorKind.PARTNER, ActorKind.SYSTEM):
        highest = Role.OWNER
    elif kind in (ActorKind.USER, ActorKind.AGENT):
        highest = _highest_roles(_credential_of_maker(invite), bench_id, [invite.tenant_id])(invite.tenant_id)
    suspended = Membership.objects.filter(Q(user=maker_id) | Q(id=maker_id), tenant=bench_id, status=Status.SUSPENDED)
    # Whoever holds a paused token may have made the invite with it.
    paused_tokens = Token.objects.filter(Q(id=invite.via_id or maker_id) | Q(agent=maker_id), paused=True)
    by_token = kind != ActorKind.USER or bool(invite.via_id)
    disabled = User.objects.filter(id=maker_id, disabled=True)
    paused = (suspended.exists() or disabled.exists()) if highest is None else by_token and paused_tokens.exists()
    revocations = InviteRevocation.objects.filter(tenant_id=invite.tenant_id, maker_id=maker_id)
    return _Maker(highest, paused, dict(revocations.values_list("role", "made_until")))


def _highest_roles(maker: Credential, bench_id: str, tenant_ids: Collection[str]) -> Callable[[str], str | None]:
    """Gives the highest role to which the maker may invite people in each of these: the bench, or its workbenches."""
    [access] = ask_about([(maker, bench_id)])
    room_ids = set(tenant_ids) - {bench_id}
    in_rooms = Membership.objects.active().filter(user_id=maker.key, tenant_id__in=among(room_ids))
    roles = dict(in_rooms.values_list("tenant_id", "role")) if room_ids else {}

    def highest(tenant_id: str) -> str | None:
        if access is None:
            return None
        if tenant_id == bench_id:
            return access.highest_role_to_give if access.may("manage", "invites") else None
        return managing_role(access, tenant_id, roles.get(tenant_id))

    return highest


def require_pending(invite: Invite) -> None:
    state = InviteJudge().state(invite)
    if state != InviteState.PENDING:
        raise Conflict(f"invite_{state}", _DEAD_ENDS[state])


def require_address_fits(invite: Invite, address: str) -> None:
    if invite.email and invite.email != address:
        raise Forbidden("invite_email_mismatch", "This invite is for another email address.", field="email")


def require_not_removed_from_owner(user: User, invite: Invite) -> None:
    """A workbench's invite is no way back in for someone whom its bench removed or suspended."""
    if invite.tenant.kind != Kind.BENCH:
        require_not_removed(user, found(invite.tenant.parent_id))


def _revoke(access: Access | Actor, invite: Invite) -> None:
    if Invite.objects.filter(id=invite.id, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record(access, "invite.revoked", invite, tenant_id=invite.tenant_id)


def revoke_all_invites(by: Access | Actor, invites: QuerySet[Invite], *, reason: str) -> int:
    """Revokes those that are unspent, in a few statements a tenant. The caller has decided that `by` may."""
    rows = list(unspent(invites).order_by("tenant_id", "id").select_for_update(of=["self"], no_key=True))
    for tenant_id, of_tenant in groupby(rows, lambda invite: invite.tenant_id):
        for batch in batches(of_tenant, _BATCH):
            Invite.objects.filter(id__in=[invite.id for invite in batch]).update(revoked_at=timezone.now())
            audit.record_many(by, "invite.revoked", [(row, {"reason": reason}) for row in batch], tenant_id=tenant_id)
    return len(rows)


def invite_ids_to(access: Access, addresses: Collection[str]) -> list[str]:
    """Those that are not marked revoked. Most addresses have none, which this finds far faster than a queryset."""
    access.require_see("invites")
    # An import soon outgrows a plan that was made for a small table.
    fetch = fetch_prepared if len(addresses) == 1 else fetch_planned_anew
    rows = fetch(_TO_ADDRESSES, {"addresses": as_array(addresses), "tenant": access.tenant_id})
    return [id_ for (ids,) in rows if ids for id_ in ids.split()]


def revoke_replaced_invites(access: Access, addresses: Collection[str], *, made_by: datetime) -> None:
    """Revokes the invites made to these addresses by that time, but none that the actor could not see or make."""
    if not access.can_see("invites"):
        return
    if earlier := invite_ids_to(access, addresses):
        replaced = Invite.objects.filter(id__in=among(earlier), role__in=access.roles_to_give, created_at__lte=made_by)
        revoke_all_invites(access, replaced, reason="replaced")


def revoke_invites_to(access: Access, member: Membership) -> None:
    """Call when their role changes. Otherwise they could delete their account and come back by an older invite."""
    if member.email:
        addressed = Invite.objects.filter(tenant_id=member.tenant_id, email=member.email)
        revoke_all_invites(access, addressed, reason="role_changed")


@transaction.atomic
def revoke_invite(access: Access, invite_id: str) -> None:
    access.require_change("invites", reducing=True)
    lock_tenants(access.tenant_id)
    invite = found(invites_of(access).filter(id=invite_id).first())
    _revoke(access, invite)
    if invite.email:
        # A hub may hold several to one address from before a new invite replaced the last.
        revoke_replaced_invites(access, [invite.email], made_by=invite.created_at)


def invites_by(maker: Membership, tenant_ids: Collection[str]) -> QuerySet[Invite]:
    """Those that the member's person, or the agent, made in these tenants and in their workbenches."""
    rooms = Tenant.objects.filter(parent__in=among(tenant_ids), kind=Kind.WORKBENCH)
    here = Q(tenant__in=among(tenant_ids)) | Q(tenant__in=rooms)
    return Invite.objects.filter(here, maker_id=maker.user_id or maker.id)


def revoke_orphaned_invites(access: Access, maker: Membership) -> None:
    """Revokes for good the invites that a member can no longer make, so that promoting them again revives none."""
    invites = invites_by(maker, [maker.tenant_id])
    if tenant_ids := list(invites.filter(revoked_at=None).values_list("tenant_id", flat=True).distinct()):
        highest = _highest_roles(naming(maker.user_id, maker.id), _bench_id(maker.tenant), tenant_ids)
        revoke_groups(
            access, invites, reason="maker_demoted", only=lambda group: outranks(group.role, highest(group.tenant_id))
        )


def invite_by_token(token: str) -> Invite | None:
    return Invite.objects.filter(digest=digest_of(token.strip())).select_related("tenant").first()


def has_accepted(user: User, invite: Invite) -> bool:
    return InviteUse.objects.filter(invite=invite, user=user, stage=InviteUse.Stage.ACCEPTED).exists()


def _raises_role(invite: Invite, member: Membership) -> bool:
    overruled = member.role_changed_at is not None and invite.created_at <= member.role_changed_at
    return outranks(invite.role, member.role) and not overruled


@transaction.atomic
def accept_invite(actor: Actor, invite: Invite) -> Membership:
    user = actor.person()
    lock_tenants(invite.tenant_id)
    invite = found(Invite.objects.filter(id=invite.id).first())
    require_not_removed_from_owner(user, invite)
    member = membership_of(user, invite.tenant_id)
    if member is not None and has_accepted(user, invite):
        # A second acceptance changes nothing; in particular it does not undo a demotion.
        require_not_removed(user, invite.tenant_id)
        return member
    require_pending(invite)
    require_address_fits(invite, user.email)
    if not user.email_verified:
        Verdict.EMAIL_UNVERIFIED.require()
    if member is not None and member.status == Status.ACTIVE and not _raises_role(invite, member):
        # Trying one's own link should not spend it.
        InviteUse.objects.filter(invite=invite, user=user).update(stage=InviteUse.Stage.ACCEPTED)
        return member
    member = admit(actor, user, invite.tenant_id, invite.role, via="invite", welcomed_at=invite.created_at)
    if invite.group_ids:
        places = [Place(group_id, member.id) for group_id in invite.group_ids]
        change_places_unguarded(actor, invite.tenant_id, add=places, via="invite")
    Invite.objects.filter(id=invite.id).update(uses=F("uses") + 1)
    InviteUse.objects.update_or_create(invite=invite, user=user, defaults={"stage": InviteUse.Stage.ACCEPTED})
    audit.record(actor, "invite.accepted", invite, after={"principalId": member.id}, tenant_id=invite.tenant_id)
    if invite.tenant.kind == Kind.WORKBENCH:
        # Nobody reads a workbench's own log.
        after = {"participant": member.audit_label, "role": member.role}
        audit.record(
            actor, "workbench.participant_added", invite.tenant, after=after, tenant_id=invite.tenant.parent_id
        )
    return member
