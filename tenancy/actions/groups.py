"""Lists, makes, changes and deletes groups. `group_members` says who is in them."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.db.models.expressions import RawSQL

from tenancy import audit, directory
from tenancy.authz.access import Access
from tenancy.authz.gate import enter_locked
from tenancy.branding.sections import Section, require_feature
from tenancy.db import tree
from tenancy.db.locks import lock_trees
from tenancy.errors import Conflict, Forbidden, Invalid, Unconfirmed, found
from tenancy.models import Group, GroupMember
from tenancy.models.group import MAX_DESCRIPTION_LENGTH
from tenancy.models.tenant import NotDeleted
from tenancy.text.cleaning import clean_line, clean_name
from tenancy.text.search import fold, name_contains

MAX_GROUPS_IN_BENCH = 1000


def groups_in(tenant_id: str) -> QuerySet[Group]:
    """The bench's own, and those that it inherits. Decides nothing about who may see them."""
    chain = RawSQL(f"{tree.CHAIN} SELECT id FROM chain", [tenant_id])
    return Group.objects.filter(Q(tenant_id=tenant_id) | Q(inherit=True), tenant__in=chain)


def groups_of(access: Access, search: str = "") -> QuerySet[Group]:
    access.require_see("groups")
    groups = groups_in(access.tenant_id).defer("folded_name")
    if not (directory.sees_others_groups(access) or access.may("manage", "groups")):
        # The name of a group in the root may be a customer's.
        groups = groups.filter(members__principal_id=access.principal_id)
    return groups.filter(name_contains("folded_name", search)) if search.strip() else groups


def group(access: Access, group_id: str) -> Group:
    return found(groups_of(access).filter(id=group_id).first())


def group_named(access: Access, reference: str, *, field: str = "group") -> Group:
    """The group with this id or name, for forms, files and commands."""
    matches = list(groups_of(access).filter(Q(id=reference.strip()) | Q(folded_name=fold(reference)))[:2])
    if not matches:
        raise Invalid("unknown_group", f"No group here is called “{reference.strip()[:100]}”.", field=field)
    if len(matches) > 1:
        raise Invalid("unknown_group", f"Two groups are called “{matches[0]}”. Use an id, or rename one.", field=field)
    return matches[0]


def require_defined_here(access: Access, group: Group) -> None:
    if group.tenant_id != access.tenant_id:
        raise Forbidden("group_inherited", f"A bench above defines “{group}”. Here you only choose who is in it.")


def require_not_managed(access: Access, groups: Iterable[Group], *, field: str | None = None) -> None:
    for each in groups:
        if each.is_managed_in(access.tenant_id):
            detail = f"“{each}” is managed by SCIM. Change its name and members at the identity provider."
            raise Conflict("group_managed", detail, field=field)


def owner_required(deed: str, *, field: str | None = None) -> Forbidden:
    return Forbidden("owner_required", f"Only an owner can {deed}.", field=field)


def _enter(access: Access, *, inherit: bool | None) -> Access:
    if inherit:
        _require_may_set_inherit(access)
        # A move must find every group that its bench leaves behind. None leaves the root.
        if not access.is_root:
            lock_trees(access.tenant_id)
    return enter_locked(access)


def _require_may_set_inherit(access: Access) -> None:
    if not access.is_owner:
        raise owner_required("choose whether the benches below get a group", field="inherit")


def _changeable(access: Access, group_id: str) -> Group:
    """Locked, so that nobody is added to it meanwhile."""
    require_defined_here(access, group(access, group_id))
    access.require_change("groups", reducing=True)
    locked = Group.objects.select_for_update().get(id=group_id)
    if not access.is_owner:
        if locked.inherit:
            raise owner_required("change a group that the benches below use")
        if locked.members.filter(principal_id=access.principal_id).exists():
            raise owner_required("change a group that they are in")
    return locked


def free_name(access: Access, name: str, group: Group | None = None) -> str:
    """A bench above is never refused for a name that is taken below, which it may not see."""
    name = clean_name(name)
    unchanged = group is not None and fold(name) == group.folded_name
    if not unchanged and groups_in(access.tenant_id).filter(folded_name=fold(name)).exists():
        raise Conflict("name_taken", f"There is already a group called “{name}”.", field="name")
    return name


def _clean_description(text: str) -> str:
    return clean_line(text, field="description", max_length=MAX_DESCRIPTION_LENGTH, required=False)


def _stated(group: Group) -> dict[str, Any]:
    return {"name": group.name, "description": group.description, "inherit": group.inherit}


@transaction.atomic
def create_group(access: Access, *, name: str, description: str = "", inherit: bool = False) -> Group:
    access = _enter(access, inherit=inherit)
    access.require_change("groups")
    if inherit:
        _require_may_set_inherit(access)
    return insert_group(access, name=name, description=description, inherit=inherit)


def insert_group(
    access: Access, *, name: str, description: str = "", inherit: bool = False, managed_by: str = ""
) -> Group:
    """The caller has decided that the actor may, and has locked the bench."""
    require_feature(access, Section.GROUPS)
    if Group.objects.filter(tenant_id=access.tenant_id).count() >= MAX_GROUPS_IN_BENCH:
        raise Conflict("too_many_groups", f"A bench has at most {MAX_GROUPS_IN_BENCH:,} groups. Delete one first.")
    made = Group.objects.create(
        tenant_id=access.tenant_id,
        name=free_name(access, name),
        description=_clean_description(description),
        inherit=inherit,
        managed_by=managed_by,
    )
    audit.record(access, "group.created", made, after=_stated(made))
    return made


@transaction.atomic
def update_group(
    access: Access,
    group_id: str,
    *,
    name: str | None = None,
    description: str | None = None,
    inherit: bool | None = None,
    confirmed: bool = False,
) -> Group:
    access = _enter(access, inherit=inherit)
    changed = _changeable(access, group_id)
    access.require_unexpired()
    before = _stated(changed)
    if name not in (None, changed.name):
        require_not_managed(access, [changed], field="name")
        # Single sign-on fills groups by name, so a new name would choose who holds these grants.
        if not access.is_owner and changed.grants.exists():
            raise owner_required("rename a group that has grants", field="name")
    if name is not None:
        changed.name = free_name(access, name, changed)
    if description is not None:
        changed.description = _clean_description(description)
    if inherit is not None and inherit != changed.inherit:
        _require_may_set_inherit(access)
        changed.inherit = inherit
        withdraw(access, changed.members.exclude(tenant_id=access.tenant_id), confirmed=confirmed)
    changed.save()
    audit.record_change(access, "group.updated", changed, before, _stated(changed))
    return changed


@transaction.atomic
def delete_group(access: Access, group_id: str, *, confirmed: bool = False) -> None:
    """`confirmed` is needed only if benches below have members in it."""
    access = enter_locked(access)
    doomed = _changeable(access, group_id)
    effects = set(doomed.grants.values_list("effect", flat=True))
    if effects and not access.is_owner:
        raise owner_required("delete a group that has grants")
    access.require_change("groups", reducing="deny" not in effects)
    if doomed.managed_by and not access.is_owner:
        raise owner_required("delete a group that SCIM manages")
    delete_group_unguarded(access, doomed, confirmed=confirmed)


def delete_group_unguarded(access: Access, doomed: Group, *, confirmed: bool) -> None:
    """The caller has decided that the actor may, and has locked the bench and the group."""
    withdraw(access, doomed.members.exclude(tenant_id=access.tenant_id), confirmed=confirmed)
    audit.record(access, "group.deleted", doomed, before=_stated(doomed))
    doomed.delete()


def left_behind(bench_id: str, new_parent_id: str) -> QuerySet[GroupMember]:
    """The memberships that a move ends. Call it before the move, with the trees locked; it stops any more."""
    staying = {tenant.id for tenant in tree.chain(new_parent_id)}
    leaving = [tenant for tenant in tree.chain(bench_id)[1:] if tenant.id not in staying]
    groups = Group.objects.filter(tenant__in=leaving, inherit=True).order_by("id").select_for_update(no_key=True)
    ids = list(groups.values_list("id", flat=True))
    return GroupMember.objects.filter(group__in=ids, tenant__in=tree.subtree_ids(bench_id))


def withdraw(access: Access, memberships: QuerySet[GroupMember], *, confirmed: bool) -> None:
    """Ends memberships of locked groups that no longer reach their benches, and says so once in each bench's log."""
    by_bench = memberships.filter(NotDeleted("tenant_id")).values_list("group_id", "tenant_id").annotate(Count("id"))
    counts = list(by_bench)
    groups = Group.objects.in_bulk({group_id for group_id, _, _ in counts})
    if counts and not confirmed:
        total, names = sum(count for _, _, count in counts), sorted(f"“{group}”" for group in groups.values())
        listed = ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")
        warning = f"This ends {total:,} membership{'s' * (total > 1)} of {listed}, whose grants then stop applying."
        raise Unconfirmed(warning, groupMemberships=total)
    memberships.delete()
    changes = (audit.Change(bench_id, groups[group_id], {"members": count}) for group_id, bench_id, count in counts)
    audit.record_changes(access, "group.withdrawn", changes)
