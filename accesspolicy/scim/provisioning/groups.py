"""The provider's groups. A change to one costs what it changes, however large the group is."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from django.db import transaction
from django.db.models import Count, QuerySet
from django.utils import timezone

from accesspolicy.scim.models import ScimGroup, ScimGroupMember, ScimUser
from accesspolicy.scim.provisioning.members import VIA
from accesspolicy.scim.provisioning.users import clean_key
from tenancy import audit
from tenancy.actions.group_members import MAX_GROUPS_OF_MEMBER, Place, change_places_unguarded
from tenancy.actions.groups import delete_group_unguarded, free_name, insert_group
from tenancy.authz.access import Access
from tenancy.db.bulk import insert_all
from tenancy.db.locks import lock_tenants
from tenancy.db.sql import among
from tenancy.errors import Conflict, Invalid, found
from tenancy.models import GroupMember
from tenancy.models.group import Manager


@dataclass
class GroupChange:
    """None leaves a value as it is. Members are the ids of the provider's users."""

    name: str | None = None
    external_id: str | None = None
    added: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    # All who are not in `added` leave.
    exact: bool = False

    def add(self, ids: Iterable[str]) -> None:
        self.added.update(ids)

    def remove(self, ids: Collection[str]) -> None:
        self.added.difference_update(ids)
        self.removed.update(ids)

    def replace(self, ids: Iterable[str]) -> None:
        self.added, self.exact = set(ids), True


def groups_pushed_to(tenant_id: str) -> QuerySet[ScimGroup]:
    return ScimGroup.objects.filter(group__tenant_id=tenant_id).select_related("group")


def member_ids(group: ScimGroup) -> list[str]:
    return list(group.members.order_by("user_id").values_list("user_id", flat=True))


def _locked_group(access: Access, group_id: str) -> ScimGroup:
    lock_tenants(access.tenant_id)
    return found(groups_pushed_to(access.tenant_id).filter(group_id=group_id).select_for_update().first())


@transaction.atomic(savepoint=False)
def create_group(access: Access, wanted: GroupChange) -> ScimGroup:
    access.require_unexpired()
    lock_tenants(access.tenant_id)
    group = insert_group(access, name=wanted.name or "", managed_by=Manager.SCIM)
    pushed = ScimGroup.objects.create(group=group, external_id=clean_key(wanted.external_id, "externalId"))
    _change_members(access, pushed, GroupChange(added=wanted.added))
    return pushed


@transaction.atomic(savepoint=False)
def update_group(access: Access, group_id: str, change: GroupChange) -> ScimGroup:
    pushed = _locked_group(access, group_id)
    group = pushed.group
    if change.name not in (None, group.name):
        access.require_unexpired()
        before, group.name = {"name": group.name}, free_name(access, change.name or "", group)
        group.save(update_fields=["name"])
        audit.record_change(access, "group.updated", group, before, {"name": group.name})
    if change.external_id is not None:
        pushed.external_id = clean_key(change.external_id, "externalId")
    _change_members(access, pushed, change)
    pushed.modified_at = timezone.now()
    pushed.save(force_update=True)
    return pushed


@transaction.atomic(savepoint=False)
def delete_group(access: Access, group_id: str) -> None:
    delete_group_unguarded(access, _locked_group(access, group_id).group, confirmed=True)


def _members_by_user(access: Access, user_ids: Iterable[str]) -> dict[str, str | None]:
    rows = ScimUser.objects.filter(id__in=among(user_ids)).values_list("id", "tenant_id", "member_id")
    return {user_id: member_id for user_id, tenant_id, member_id in rows if tenant_id == access.tenant_id}


def _change_members(access: Access, pushed: ScimGroup, change: GroupChange) -> None:
    rows = ScimGroupMember.objects.filter(group=pushed)
    named = rows if change.exact else rows.filter(user__in=among(change.added | change.removed))
    present = set(named.values_list("user_id", flat=True))
    members = _members_by_user(access, change.added | present)
    # A whole list is applied without them, so that one stale id cannot hold up a removal.
    if not change.exact and (unknown := change.added - members.keys()):
        raise Invalid("invalid_value", f"No user here has the id {min(unknown)[:40]!r}.")
    wanted = change.added & members.keys()
    joining, leaving = wanted - present, present - wanted
    if leaving:
        rows.filter(user__in=among(leaving)).delete()
    if joining:
        access.require_unexpired()
        counts = ScimGroupMember.objects.filter(user__in=among(joining)).values("user").annotate(groups=Count("*"))
        if counts.filter(groups__gte=MAX_GROUPS_OF_MEMBER).exists():
            raise Conflict("too_many_groups", f"A user is in at most {MAX_GROUPS_OF_MEMBER} groups.")
        insert_all([ScimGroupMember(group_id=pushed.pk, user_id=user_id) for user_id in joining])

    def principals(user_ids: Iterable[str]) -> set[str]:
        return set(filter(None, map(members.get, user_ids)))

    coming, going = principals(wanted), principals(leaving)
    if change.exact:
        here = GroupMember.objects.filter(group_id=pushed.pk, tenant_id=access.tenant_id)
        inside = set(here.values_list("principal_id", flat=True))
        coming, going = coming - inside, inside - coming
    if coming or going:
        add, remove = ([Place(pushed.pk, member_id) for member_id in ids] for ids in (coming, going))
        change_places_unguarded(access, access.tenant_id, add=add, remove=remove, via=VIA)
