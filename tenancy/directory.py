"""Which tenants and members an actor may see."""

from collections.abc import Callable, Iterable
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet

from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.closed_benches import BenchClosedTo
from tenancy.db import tree
from tenancy.db.compiled import Listing
from tenancy.db.rows import GroupLines, MemberRow
from tenancy.db.sql import among
from tenancy.errors import Invalid, found
from tenancy.models import Hub, Kind, Membership, Role, Status, Tenant, User
from tenancy.models.membership import MembershipQuerySet
from tenancy.models.tenant import NotDeleted, TenantQuerySet
from tenancy.text.addresses import normal_address
from tenancy.text.search import address_contains, fold, name_contains

# A text is common in a bench if this many of its first members match.
_COMMON, _SAMPLE = 10, 500

# Each gives the ids of some members with whom the actor shares a room. The app that has the rooms adds to it.
room_mate_finders: list[Callable[[Access], list[str]]] = []


def _memberships_of(actor_id: str, agent: bool, reach: str | None = None) -> MembershipQuerySet:
    active = Membership.objects.active()
    if reach:
        active = active.filter(Q(tenant_id=reach) | Q(tenant__parent_id__in=tree.subtree_ids(reach)))
    return active.filter(id=actor_id) if agent else active.filter(user_id=actor_id)


def own_memberships(actor: Actor) -> MembershipQuerySet:
    return _memberships_of(actor.id, actor.kind == "agent", actor.credential.reach)


def _principals(actor_id: str, agent: bool, reach: str | None, rooms: bool, kind: str | None) -> MembershipQuerySet:
    listed = Q(tenant__kind=Kind.BENCH)
    if rooms:
        listed |= ~Q(BenchClosedTo("tenant__parent_id", "user_id")) & Q(NotDeleted("tenant__parent_id"))
    rows = _memberships_of(actor_id, agent, reach).filter(listed)
    return rows.filter(tenant__kind=kind) if kind else rows


def principal_listing(actor: Actor, kind: str | None = None) -> Listing[MembershipQuerySet]:
    """Without the rooms of a bench that is closed to the actor, or any room for a token that opens no conversations."""
    agent, reach, rooms = actor.kind == "agent", actor.credential.reach, actor.conversations
    return Listing(
        _principals, filtered=bool(reach), actor_id=actor.id, agent=agent, reach=reach, rooms=rooms, kind=kind
    )


def own_principals(actor: Actor) -> MembershipQuerySet:
    return principal_listing(actor).queryset()


def _tenants_of(actor_id: str, agent: bool, reach: str | None) -> TenantQuerySet:
    return Tenant.objects.filter(id__in=_memberships_of(actor_id, agent, reach).values("tenant_id"))


def own_tenants(actor: Actor) -> TenantQuerySet:
    return _tenants_of(actor.id, actor.kind == "agent", actor.credential.reach)


def _benches(actor_id: str, agent: bool, operator: bool, search: str, reach: str | None) -> TenantQuerySet:
    return matching((Tenant.objects.all() if operator else _tenants_of(actor_id, agent, reach)).benches(), search)


def bench_listing(actor: Actor, search: str = "") -> Listing[TenantQuerySet]:
    agent, search, reach = actor.kind == "agent", search.strip(), actor.credential.reach
    return Listing(
        _benches,
        filtered=bool(search or reach),
        actor_id=actor.id,
        agent=agent,
        operator=actor.operator,
        search=search,
        reach=reach,
    )


def visible_benches(actor: Actor, search: str = "") -> TenantQuerySet:
    return bench_listing(actor, search).queryset()


def matching(tenants: TenantQuerySet, search: str) -> TenantQuerySet:
    return tenants.filter(name_contains("folded_name", search) | Q(slug__icontains=fold(search))) if search else tenants


def matching_accounts(users: QuerySet[User], search: str) -> QuerySet[User]:
    either = name_contains("folded_name", search) | address_contains("email", search)
    return users.filter(either) if search.strip() else users


def _listed(access: Access, tenants: TenantQuerySet) -> TenantQuerySet:
    # Customers share the root as plain members, and must not see one another.
    return tenants if access.is_owner_or_admin else tenants & own_tenants(access.actor)


def children(access: Access, parent_id: str | None = None) -> TenantQuerySet:
    """The benches directly under the tenant, or under one of its descendants."""
    if parent_id is not None:
        found(next((tenant for tenant in tree.chain(parent_id) if tenant.id == access.tenant_id), None))
    return _listed(access, Tenant.objects.benches().filter(parent_id=parent_id or access.tenant_id))


def descendants(access: Access) -> TenantQuerySet:
    if access.is_root:
        return _listed(access, Tenant.objects.benches().exclude(id=access.tenant_id))
    return _listed(access, tree.descendants(access.tenant_id))


def ancestors(access: Access) -> list[Tenant]:
    """Nearest first."""
    above = tree.chain(access.tenant_id)[1:]
    listed = set(_listed(access, Tenant.objects.filter(id__in=[tenant.id for tenant in above])))
    return [tenant for tenant in above if tenant in listed]


def sees_addresses(access: Access) -> bool:
    return access.may("manage", "members")


def address_reader(access: Access) -> Callable[[Membership | MemberRow], str | None]:
    """Gives a member's address if the actor may see it."""
    sees_all, own_id = sees_addresses(access), access.principal_id
    return lambda member: member.email if sees_all or member.id == own_id else None


def visible_address(access: Access, member: Membership) -> str | None:
    return address_reader(access)(member)


def member_label(access: Access, member: Membership) -> str:
    return member.name or visible_address(access, member) or str(member)


def members_see_one_another(access: Access) -> bool:
    return not access.is_root or Hub.objects.filter(root_members_see_one_another=True).exists()


def _among_strangers(access: Access) -> bool:
    """The actor is a customer in the root."""
    return access.is_root and not (
        access.is_owner_or_admin or sees_addresses(access) or members_see_one_another(access)
    )


def sees_others_groups(access: Access) -> bool:
    return access.can_see("groups") and not _among_strangers(access)


def with_groups(members: MembershipQuerySet) -> MembershipQuerySet:
    """Spares `groups_reader` a statement for each."""
    return members.annotate(group_lines=GroupLines("id"))


def groups_reader(access: Access) -> Callable[[Membership | MemberRow], list[tuple[str, str]]]:
    """Gives the ids and names of a member's groups, by name, if the actor may see them."""
    sees_all, own_id = sees_others_groups(access), access.principal_id

    def groups_of(member: Membership | MemberRow) -> list[tuple[str, str]]:
        if not (sees_all or member.id == own_id):
            return []
        if hasattr(member, "group_lines"):
            lines = member.group_lines
        else:
            lines = Membership.objects.filter(id=member.id).values_list(GroupLines("id"), flat=True).first()
        if not lines:
            return []
        groups = [(id_, name) for id_, _, name in (line.partition(" ") for line in lines.split("\n"))]
        return sorted(groups, key=lambda group: (group[1].casefold(), group[0]))

    return groups_of


def knows_all(access: Access, principal_ids: Iterable[str]) -> bool:
    """Whether the actor may name these members of the bench."""
    known = _known_ids(access)
    return known is None or set(principal_ids) <= set(known)


def _known_ids(access: Access) -> list[str] | None:
    """The members whom a customer in the root may know of. None for an actor who may know of them all."""
    if not _among_strangers(access):
        return None
    # Read beforehand: left as subqueries, these make PostgreSQL scan the whole of a large root.
    here = Membership.objects.active().filter(tenant_id=access.tenant_id).values_list("id", flat=True)
    staff = here.filter(role=Role.OWNER).union(here.filter(role=Role.ADMIN), all=True)
    return [access.principal_id or "", *staff, *(id_ for find in room_mate_finders for id_ in find(access))]


def _rows(tenant_id: str, known_ids: list[str] | None) -> MembershipQuerySet:
    rows = Membership.objects.filter(tenant_id=tenant_id).select_related("user")
    return rows if known_ids is None else rows.filter(id__in=among(known_ids))


def known_members(access: Access) -> MembershipQuerySet:
    """Those whom the actor may name, in any status. To list them takes `members`, which asks the grants."""
    return _rows(access.tenant_id, _known_ids(access))


def _members(
    tenant_id: str,
    known_ids: list[str] | None,
    own_id: str,
    all_addresses: bool,
    search: str,
    role: str | None,
    status: str | None,
) -> MembershipQuerySet:
    rows = _rows(tenant_id, known_ids)
    rows = rows.filter(status=status) if status else rows.exclude(status=Status.REMOVED)
    if role:
        rows = rows.filter(role=role)
    return _matching_members(rows, search, own_id, all_addresses) if search else rows


def _matching_members(rows: MembershipQuerySet, search: str, own_id: str, all_addresses: bool) -> MembershipQuerySet:
    by_name, by_address = name_contains("user__folded_name", search), address_contains("user__email", search)
    ways = [by_name | by_address] if all_addresses else [by_name, by_address & Q(id=own_id)]
    ways.append(Q(user=None) & name_contains("folded_agent_name", search))
    any_way = reduce(or_, ways)
    sample = list(
        rows.order_by("created_at", "id").values_list(ExpressionWrapper(any_way, BooleanField()), flat=True)[:_SAMPLE]
    )
    if len(sample) < _SAMPLE or sample.count(True) >= _COMMON:
        # Reading in order is soon done: the bench is small, or the first page fills quickly.
        return rows.filter(any_way)
    # An index can serve each way, but not their OR.
    first, *others = (rows.filter(way).values("id") for way in ways)
    return rows.filter(id__in=first.union(*others, all=True))


def member_listing(
    access: Access, *, search: str = "", role: str | None = None, status: str | None = None
) -> Listing[MembershipQuerySet]:
    """Removed members are listed only when asked for by status."""
    access.require_see("members")
    known_ids, search = _known_ids(access), search.strip()
    return Listing(
        _members,
        filtered=bool(search or role or status) or known_ids is not None,
        tenant_id=access.tenant_id,
        known_ids=known_ids,
        own_id=access.principal_id or "",
        all_addresses=sees_addresses(access),
        search=search,
        role=role,
        status=status,
    )


def members(access: Access, **filters: Any) -> MembershipQuerySet:
    """`filters` are those of `member_listing`."""
    return member_listing(access, **filters).queryset()


def member(access: Access, principal_id: str) -> Membership:
    if principal_id != access.principal_id:
        access.require_see("members")
    return found(known_members(access).filter(id=principal_id).first())


def member_named(access: Access, reference: str, *, field: str = "member") -> Membership:
    """The member with this id, address or name, for forms and commands."""
    reference = reference.strip()
    by_address = Q(user__email=normal_address(reference) or "")
    if not sees_addresses(access):
        by_address &= Q(id=access.principal_id)
    rows = members(access)
    # Anyone can take someone else's address as their name, so a name counts only when it is no address.
    by_name = Q(user__name=reference) | Q(user=None, agent_name=reference)
    matches = list(rows.filter(by_address if "@" in reference else Q(id=reference))[:1])
    if not matches and "@" not in reference and reference:
        matches = list(rows.filter(by_name)[:2])
    if len(matches) != 1:
        problem = "Several members have that name. Use an address or id." if matches else "No member here matches that."
        raise Invalid("unknown_member", problem, field=field)
    return matches[0]
