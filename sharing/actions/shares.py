"""Shares: the owning bench offers a workbench, and the receiving bench chooses who goes in."""

from django.db import transaction
from django.db.models import Prefetch, QuerySet

from accesspolicy.joining.admission import require_not_removed
from sharing.actions.participants import active_member
from sharing.gate import Room, own_room_locked
from sharing.models import Direction, Share, ShareMember, Trust
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor, ActorKind
from tenancy.authz.closed_benches import BenchClosedTo
from tenancy.authz.credentials import Credential, CredentialKind
from tenancy.authz.gate import enter_locked
from tenancy.branding.sections import Section, require_feature
from tenancy.caps import Cap, require_under_cap
from tenancy.db.sql import among
from tenancy.errors import Conflict, Forbidden, found
from tenancy.models import Status, Tenant


def trusted_benches(tenant_id: str) -> QuerySet[Tenant]:
    """Those with mutual trust."""
    bilateral = Trust.objects.filter(direction=Direction.BILATERAL)
    ours, theirs = bilateral.filter(tenant_id=tenant_id), bilateral.filter(target_id=tenant_id)
    return Tenant.objects.filter(id__in=ours.values("target_id")).filter(id__in=theirs.values("tenant_id"))


def active_share_members() -> QuerySet[ShareMember]:
    removed = BenchClosedTo("share__workbench__tenant__parent", "principal__user")
    return ShareMember.objects.filter(~removed, principal__status=Status.ACTIVE).select_related("principal__user")


def _described(shares: QuerySet[Share]) -> QuerySet[Share]:
    members = Prefetch("members", active_share_members().order_by("created_at"))
    return shares.select_related("workbench__tenant__parent__parent", "receiver").prefetch_related(members)


def outgoing_shares(access: Access) -> QuerySet[Share]:
    access.require_see("federation")
    return _described(Share.objects.filter(workbench__tenant__parent=access.tenant_id))


def incoming_shares(access: Access) -> QuerySet[Share]:
    access.require_see("federation")
    return _described(Share.objects.filter(receiver_id=access.tenant_id))


def shares_of(room: Room) -> QuerySet[Share]:
    room.require_manager()
    return outgoing_shares(room.access).filter(workbench_id=room.id)


def outgoing_share(room: Room, receiver: str) -> Share:
    return found(shares_of(room).filter(receiver__in=Tenant.objects.named(receiver)).first())


def incoming_share(access: Access, workbench_id: str) -> Share:
    return found(incoming_shares(access).filter(workbench_id=workbench_id).first())


def _record_on_both_sides(access: Access, action: str, *shares: Share) -> None:
    ours, theirs = [], []
    for share in shares:
        facts = {"workbenchId": share.workbench_id, "projectedTenantId": share.receiver_id}
        other_id = share.workbench.tenant.parent_id if share.receiver_id == access.tenant_id else share.receiver_id
        ours.append(audit.Change(access.tenant_id, share, after=facts))
        theirs.append(audit.Change(other_id, share, after=facts))
    audit.record_changes(access, action, ours)
    # The other side learns which bench acted, but not the address of the person.
    bench = Actor(Credential(CredentialKind.BENCH), ActorKind.BENCH, access.tenant_id, access.tenant_name)
    audit.record_changes(bench, action, theirs)


@transaction.atomic
def create_share(room: Room, *, receiver: str) -> Share:
    shares_of(room)
    named = Tenant.objects.benches().named(receiver.strip())
    room = own_room_locked(room, *named.values_list("id", flat=True))
    existing = shares_of(room)
    room.access.require_change("federation")
    bench = trusted_benches(room.owner_id).filter(id__in=named).first()
    if bench is None:
        detail = "Both benches must first trust each other, under Settings → Connections."
        raise Forbidden("trust_required", detail, field="projectedTenantId")
    if existing.filter(receiver=bench).exists():
        raise Conflict("already_shared", f"This workbench is already shared with {bench}.", field="projectedTenantId")
    require_feature(room.access, Section.CONNECTIONS)
    require_under_cap(room.owner_id, Cap.CONNECTIONS)
    share = Share.objects.create(workbench=room.workbench, receiver=bench)
    _record_on_both_sides(room.access, "share.created", share)
    return share


def end_shares(access: Access, shares: QuerySet[Share]) -> None:
    """The caller has decided that this is allowed. The share members go too."""
    ending = list(shares.select_related("workbench__tenant", "receiver").select_for_update(of=["self"]).order_by("id"))
    _record_on_both_sides(access, "share.ended", *ending)
    Share.objects.filter(id__in=among(share.id for share in ending)).delete()


@transaction.atomic
def revoke_share(room: Room, receiver: str) -> None:
    room = own_room_locked(room)
    room.access.require_change("federation", reducing=True)
    end_shares(room.access, Share.objects.filter(id=outgoing_share(room, receiver).id))


@transaction.atomic
def leave_share(access: Access, workbench_id: str) -> None:
    access = enter_locked(access)
    access.require_change("federation", reducing=True)
    end_shares(access, Share.objects.filter(id=incoming_share(access, workbench_id).id))


def share_members(access: Access, workbench_id: str) -> QuerySet[ShareMember]:
    """Suspended ones too, since restoring them to the bench lets them back in."""
    return ShareMember.objects.filter(share=incoming_share(access, workbench_id)).select_related("principal__user")


@transaction.atomic
def add_share_member(access: Access, workbench_id: str, *, principal_id: str) -> tuple[ShareMember, bool]:
    """The share member, and whether they are new."""
    access = enter_locked(access)
    share = incoming_share(access, workbench_id)
    access.require_change("federation")
    found(Share.objects.filter(id=share.id).select_for_update(no_key=True).first())
    principal, owner_id = active_member(access, principal_id), found(share.workbench.tenant.parent_id)
    try:
        if principal.user:
            require_not_removed(principal.user, owner_id)
    except Forbidden:
        raise Conflict("not_admitted", "The owning bench does not admit this person.", field="principalId") from None
    member, created = ShareMember.objects.get_or_create(share=share, principal=principal)
    if created:
        audit.record(access, "share.member_added", member, after={"workbenchId": workbench_id})
    return member, created


@transaction.atomic
def remove_share_member(access: Access, workbench_id: str, principal_id: str) -> None:
    """Also how a share member leaves."""
    access = enter_locked(access)
    if principal_id == access.principal_id:
        rows = ShareMember.objects.filter(share__workbench_id=workbench_id)
    else:
        access.require_change("federation", reducing=True)
        rows = share_members(access, workbench_id)
    member = found(rows.filter(principal_id=principal_id).first())
    audit.record(access, "share.member_removed", member, before={"workbenchId": workbench_id})
    member.delete()
