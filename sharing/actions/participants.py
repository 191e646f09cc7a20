"""A workbench's own members, and the invites by which guests become some."""

from typing import Any

from django.db import transaction
from django.db.models import F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from accesspolicy.actions.removal import end_membership
from accesspolicy.joining import invites, inviting
from accesspolicy.joining.admission import admit
from accesspolicy.models import Invite
from sharing.gate import Conversation, Room, own_room_locked
from sharing.models import AgentSeat
from tenancy import audit, directory
from tenancy.authz.access import Access
from tenancy.db.locks import lock_tenants
from tenancy.errors import Invalid, found
from tenancy.models import Membership, Role
from tenancy.text.cleaning import clean_choice


def active_member(access: Access, principal_id: str, *, field: str = "principalId") -> Membership:
    member = directory.known_members(access).active().filter(id=principal_id).first()
    if member is None:
        raise Invalid("unknown_member", f"Choose an active member of {access.tenant_name}.", field=field)
    return member


def seat_agent(agent: Membership, room_id: str) -> Membership:
    """Seating it again lets in the tokens made for it since."""
    defaults = {"agent_name": agent.agent_name, "role": Role.MEMBER, "created_at": timezone.now()}
    return AgentSeat.objects.update_or_create(tenant_id=room_id, agent=agent, defaults=defaults)[0]


def participants(room: Room) -> QuerySet[Any]:
    """Each row has `bench_principal_id`, which is None for a guest."""
    in_bench = Membership.objects.filter(tenant_id=room.owner_id, user=OuterRef("user"))
    rows = Membership.objects.active().filter(tenant_id=room.id).select_related("user")
    return rows.annotate(bench_principal_id=Coalesce(F("agentseat__agent_id"), Subquery(in_bench.values("id")[:1])))


def participant(room: Room, principal_id: str) -> Any:
    """By their id in the owning bench, or in the workbench."""
    return found(participants(room).filter(Q(bench_principal_id=principal_id) | Q(id=principal_id)).first())


@transaction.atomic
def add_participant(room: Room, *, principal_id: str, role: str = Role.MEMBER) -> Any:
    """Someone who is already in keeps the higher role."""
    room = own_room_locked(room)
    manager = room.require_manager()
    room.require_unexpired()
    role = clean_choice(role, Role.values, field="role")
    manager.require_rank(role)
    member = active_member(room.access, principal_id)
    before = participants(room).filter(bench_principal_id=member.id).values_list("role", flat=True).first()
    if member.user:
        admit(room.access, member.user, room.id, role, via="added", welcomed_at=timezone.now())
    elif role == Role.MEMBER:
        seat_agent(member, room.id)
    else:
        raise Invalid("invalid_role", "An agent takes part as a member.", field="role")
    added = participant(room, member.id)
    if added.role != before or member.user is None:
        after = {"participant": member.audit_label, "role": added.role}
        audit.record(room.access, "workbench.participant_added", room.workbench, after=after)
    return added


def require_may_remove(room: Room, member: Any) -> None:
    if room.dm or room.access.actor.id not in (member.user_id, member.bench_principal_id):
        room.require_manager().require_rank(member.role)


@transaction.atomic
def remove_participant(room: Room, principal_id: str) -> None:
    """Also how someone leaves."""
    room = own_room_locked(room)
    member = participant(room, principal_id)
    require_may_remove(room, member)
    before = {"participant": member.audit_label, "role": member.role}
    if member.user:
        end_membership(room.access, member)
    else:
        member.delete()
    audit.record(room.access, "workbench.participant_removed", room.workbench, before=before)


@transaction.atomic
def leave_as_guest(conversation: Conversation) -> None:
    lock_tenants(conversation.id, conversation.owner_id)
    member = participant(conversation, found(conversation.access.principal_id))
    end_membership(conversation.access, member)
    before = {"participant": member.audit_label, "role": member.role}
    audit.record(
        conversation.access,
        "workbench.participant_removed",
        conversation.workbench,
        before=before,
        tenant_id=conversation.owner_id,
    )


def invites_of(room: Room) -> QuerySet[Invite]:
    return invites.invites_of(room.require_manager())


@transaction.atomic
def create_invite(room: Room, **terms: Any) -> inviting.NewInvite:
    room = own_room_locked(room)
    new = inviting.create_invite(room.require_manager(), **terms)
    audit.record(room.access, "workbench.invite_created", room.workbench, after={"for": str(new.invite)})
    return new


@transaction.atomic
def revoke_invite(room: Room, invite_id: str) -> None:
    room = own_room_locked(room)
    invite = found(invites_of(room).filter(id=invite_id).first())
    if invite.revoked_at is None:
        invites.revoke_invite(room.require_manager(), invite_id)
        audit.record(room.access, "workbench.invite_revoked", room.workbench, before={"for": str(invite)})
