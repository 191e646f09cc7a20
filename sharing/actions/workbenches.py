"""Makes, moves and deletes workbenches, and opens DMs."""

from django.db import transaction

from accesspolicy.actions.creation import create_room, require_may_create_workbench
from accesspolicy.joining.admission import activate, admit
from accesspolicy.joining.revocations import revoke_groups
from accesspolicy.models import Invite
from accesspolicy.usage.caps import receiving
from accesspolicy.usage.quotas import require_room_stays_bound
from sharing.actions.participants import active_member, seat_agent
from sharing.actions.shares import end_shares
from sharing.gate import Conversation, Room, open_conversation, own_room, own_room_locked
from sharing.models import AgentSeat, Share, Visibility, Workbench
from tenancy import audit, directory
from tenancy.actions.deletion import mark_deleted
from tenancy.authz.access import Access
from tenancy.authz.actors import acting_as
from tenancy.authz.gate import access_to, enter, enter_locked
from tenancy.branding.sections import Section, require_feature
from tenancy.errors import Conflict, Forbidden, Invalid, Refusal, found
from tenancy.models import Kind, Membership, Role, Tenant, User
from tenancy.models.membership import MembershipQuerySet
from tenancy.text.cleaning import clean_choice

DM_NAME = "Direct message"


def default_visibility(access: Access) -> str:
    # The root's members may be strangers to one another.
    return Visibility.MEMBERS if access.is_root else Visibility.BENCH


def may_create_workbench(access: Access) -> bool:
    try:
        require_may_create_workbench(access)
    except Refusal:
        return False
    return access.principal_id is not None


@transaction.atomic
def create_workbench(access: Access, *, name: str, visibility: str | None = None, owner: User | None = None) -> Room:
    """The command line belongs to no bench, so it names the `owner`: a member who could have made it."""
    if owner:
        access.actor.require_operator()
    makers_access = enter(acting_as(owner), access.tenant_id) if owner else access
    chosen = default_visibility(access) if visibility is None else visibility
    chosen = clean_choice(chosen, Visibility.values, field="visibility")
    tenant = create_room(makers_access, name=name, kind=Kind.WORKBENCH)
    workbench = Workbench.objects.create(tenant=tenant, visibility=chosen)
    audit.record(access, "workbench.created", workbench, after={"name": tenant.name, "visibility": chosen})
    maker = directory.member(makers_access, found(makers_access.principal_id))
    if maker.user:
        admit(access, maker.user, tenant.id, Role.OWNER, via="created")
    else:
        seat_agent(maker, tenant.id)
    return own_room(access, tenant.id)


@transaction.atomic
def open_dm(access: Access, *, principal_id: str, host_agent_id: str | None = None) -> tuple[Conversation, bool]:
    """The pair's DM, and whether it is new. Nothing here may write an audit event, which others would see."""
    access = enter_locked(access)
    if access.principal_id is None or access.actor.kind != "user" or not access.actor.conversations:
        raise Forbidden("person_required", "Only a person who is a member here, and can open conversations, has DMs.")
    people = [active_member(access, access.principal_id), active_member(access, principal_id)]
    if people[1].user_id in (None, people[0].user_id):
        raise Invalid("invalid_principal", "Choose another person.", field="principalId")
    host = None if host_agent_id is None else active_member(access, host_agent_id, field="hostAgentId")
    if host and host.user_id:
        raise Invalid("invalid_host", "A DM's host must be an agent.", field="hostAgentId")

    pair = " ".join(sorted(person.id for person in people))
    if existing := Workbench.objects.filter(pair=pair).first():
        # Adding one later would show it what the two wrote when they were alone.
        if host and not AgentSeat.objects.filter(tenant_id=existing.pk, agent=host).exists():
            raise Conflict("dm_is_fixed", "You two already have a DM, without that host.", field="hostAgentId")
        if host:
            seat_agent(host, existing.pk)
        return open_conversation(access, existing.pk), False
    tenant = create_room(access, name=DM_NAME, kind=Kind.DM)
    Workbench.objects.create(tenant=tenant, visibility=Visibility.MEMBERS, pair=pair)
    for person in people:
        activate(Membership(tenant=tenant, user=person.user, role=Role.MEMBER))
    if host:
        seat_agent(host, tenant.id)
    return open_conversation(access, tenant.id), True


def _require_may_receive(room: Room, target: Access) -> None:
    room.require_unexpired()
    require_may_create_workbench(target)
    require_feature(target, Section.WORKBENCHES)
    require_room_stays_bound(room.access.actor, room.owner_id, target.tenant_id)


def may_move_to(room: Room, bench_id: str) -> bool:
    try:
        target = enter(room.access.actor, bench_id)
        target.require_owner()
        _require_may_receive(room, target)
    except Refusal:
        return False
    return bench_id != room.owner_id


def left_behind(room: Room, bench_id: str) -> MembershipQuerySet:
    """The participants whom a move to that bench would drop."""
    staying = Membership.objects.active().filter(tenant_id=bench_id, user__isnull=False).values("user_id")
    return Membership.objects.active().filter(tenant_id=room.id).exclude(user__in=staying)


@transaction.atomic
def move_workbench(room: Room, *, new_parent: str) -> Room:
    room.require_manager()
    actor, refusal = room.access.actor, "To move a workbench you must be an owner of both benches."
    target = access_to(actor, new_parent)
    room = own_room_locked(room, *([target.tenant_id] if target else []))
    target = target and enter(actor, target.tenant_id)
    if target is None or not target.is_owner or not room.access.is_owner:
        raise Forbidden("owner_required", refusal, field="newParentTenantId")
    if target.tenant_id == room.owner_id:
        return room
    _require_may_receive(room, target)

    end_shares(room.access, Share.objects.filter(workbench_id=room.id))
    revoke_groups(room.access, Invite.objects.filter(tenant_id=room.id), reason="workbench_moved")
    left_behind(room, target.tenant_id).delete()
    with receiving(target.tenant_id):
        Tenant.objects.filter(id=room.id).update(parent_id=target.tenant_id)
    if default_visibility(target) == Visibility.MEMBERS:
        Workbench.objects.filter(pk=room.id).update(visibility=Visibility.MEMBERS)
    for side in (room.access, target):
        audit.record(
            side,
            "workbench.moved",
            room.workbench,
            before={"parentId": room.owner_id},
            after={"parentId": target.tenant_id},
        )
    return own_room(target, room.id)


@transaction.atomic
def delete_workbench(room: Room) -> None:
    room = own_room_locked(room)
    room.require_manager()
    # Waits for messages that are being posted, and holds back any more.
    workbench = Workbench.objects.select_for_update().get(pk=room.id)
    end_shares(room.access, workbench.shares.all())
    audit.record(room.access, "workbench.deleted", workbench, before={"name": room.name})
    mark_deleted(room.id)
