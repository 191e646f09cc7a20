"""Puts members in groups and takes them out, one or many at a time."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from tenancy import audit, directory
from tenancy.actions.groups import group, groups_in, groups_of, owner_required, require_not_managed
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.evaluator import within_budget
from tenancy.authz.gate import enter_locked
from tenancy.authz.giving import CPU_SECONDS, holds_all
from tenancy.authz.rules import Rule, RuleSet
from tenancy.authz.statements import MAX_GRANTS_READ
from tenancy.db.bulk import insert_all
from tenancy.db.locks import require_transaction
from tenancy.db.rows import GroupLines
from tenancy.db.sql import among, as_array, fetch_prepared, on_postgresql
from tenancy.errors import Conflict, Invalid, NotFound, TooCostly
from tenancy.models import Effect, Grant, Group, GroupMember, Kind, Membership, Status
from tenancy.text.downloads import batches

MAX_GROUPS_OF_MEMBER = 100


class Place(NamedTuple):
    """One member in one group."""

    group_id: str
    principal_id: str


def members_of(access: Access, group_id: str) -> QuerySet[GroupMember]:
    """Those of this bench alone, whichever bench defines the group."""
    rows = GroupMember.objects.filter(group=group(access, group_id), tenant_id=access.tenant_id)
    access.require_see("members")
    if not directory.sees_others_groups(access):
        rows = rows.filter(principal_id=access.principal_id)
    rows = rows.select_related("principal__user").defer("principal__folded_agent_name", "principal__user__folded_name")
    return rows.annotate(group_lines=GroupLines("principal_id"))


def member_in(row: GroupMember) -> Membership:
    """For a row of `members_of`, with its groups already read."""
    vars(row.principal)["group_lines"] = vars(row)["group_lines"]
    return row.principal


def own_groups(access: Access) -> list[Group]:
    """The actor's groups in the bench, by name. Everyone may know their own."""
    if access.principal_id is None:
        return []
    return list(Group.objects.filter(members__principal_id=access.principal_id).order_by("folded_name", "id"))


_TERMS = ("id", "effect", "action", "resource")


def _unexpired(grants: QuerySet[Grant]) -> QuerySet[Grant]:
    return grants.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()))


def grants_in_force(group_ids: Iterable[str]) -> QuerySet[Grant]:
    return _unexpired(Grant.objects.filter(group__in=among(group_ids)))


def beyond_giver(access: Access, group_ids: Collection[str]) -> list[str]:
    """Those of the groups that allow something that the actor may not do."""
    if access.is_owner or not group_ids:
        return []
    rules = defaultdict(list)
    for group_id, *terms in grants_in_force(group_ids).values_list("group_id", *_TERMS):
        rules[group_id].append(Rule(*terms))
    judged = within_budget(rules.items(), CPU_SECONDS, "Ask an owner to do this.")
    return [group_id for group_id, each in judged if not holds_all(access.permissions, RuleSet(each))]


def require_may_give(access: Access, group_ids: Collection[str], *, field: str | None = None) -> None:
    """To someone else, now or by an invite."""
    access.require_change("groups", reducing=True)
    if beyond := beyond_giver(access, group_ids):
        name = Group.objects.get(id=beyond[0]).name
        raise owner_required(f"put someone in “{name}”, since it allows something that you may not do", field=field)


def require_may_act_as(access: Access, agent: Membership) -> None:
    """Before the actor is shown a token of the agent's, which would give them its groups and its own grants."""
    if access.is_owner:
        return
    own = RuleSet(Rule(*terms) for terms in _unexpired(agent.grants.all()).values_list(*_TERMS))
    if beyond_giver(access, [place.group_id for place in places_of([agent.id])]) or not holds_all(
        access.permissions, own
    ):
        raise owner_required("make a token for this agent, since it is allowed something that you may not do")


def givable_groups(access: Access) -> list[Group]:
    """Those that the actor may give to someone else, by name."""
    if not access.may("manage", "groups"):
        return []
    groups = [
        each for each in groups_of(access).order_by("folded_name", "id") if not each.is_managed_in(access.tenant_id)
    ]
    # If there are too many grants to judge, all are offered, and the chosen ones are judged when they are given.
    with suppress(TooCostly):
        beyond = set(beyond_giver(access, [group.id for group in groups]))
        groups = [group for group in groups if group.id not in beyond]
    return groups


def require_may_offer(access: Access, offers: Iterable[Collection[str]], *, field: str | None = None) -> None:
    """Each offer is the groups that one newcomer is to get, by an invite or an import."""
    distinct = set(map(frozenset, offers))
    if not (group_ids := frozenset().union(*distinct)):
        return
    access.require_change("groups")
    known = groups_of(access).filter(id__in=among(group_ids))
    if access.tenant.kind != Kind.BENCH or known.count() < len(group_ids):
        raise Invalid("unknown_group", "That is not a group of this bench.", field=field)
    require_not_managed(access, known.exclude(managed_by=""), field=field)
    require_may_give(access, group_ids, field=field)
    require_within_limits([Place(id_, str(who)) for who, offer in enumerate(distinct) for id_ in offer], field=field)


def _require_may_change(access: Access, added: Collection[Place], removed: Collection[Place]) -> None:
    if not access.is_owner and any(place.principal_id == access.principal_id for place in (*added, *removed)):
        raise owner_required("change their own groups")
    given, taken = {place.group_id for place in added}, {place.group_id for place in removed}
    require_may_give(access, given)
    lifted = grants_in_force(taken).filter(effect=Effect.DENY).first() if taken else None
    if lifted and not access.is_owner:
        raise owner_required(f"take someone out of “{lifted.group}”, since it has a deny")
    if access.expired and (lifted or grants_in_force(given).filter(effect=Effect.ALLOW).exists()):
        access.require_unexpired()


def hold_groups(tenant_id: str, group_ids: Collection[str]) -> dict[str, Group]:
    """Those of the groups that the bench has. Until the transaction ends, nothing can take them from it."""
    require_transaction()
    if not group_ids:
        return {}
    here = groups_in(tenant_id).filter(id__in=among(group_ids))
    if on_postgresql():
        # Shared, since every bench adds to the root's groups. Never another customer's, and read again after the wait.
        ids = as_array(here.values_list("id", flat=True))
        fetch_prepared("SELECT 1 FROM tenancy_group WHERE id = ANY(%s) ORDER BY id FOR SHARE", [ids])
    return {each.id: each for each in here}


def places_of(principal_ids: Iterable[str]) -> dict[Place, int]:
    """Each with the id of its row."""
    rows = GroupMember.objects.filter(principal__in=among(principal_ids)).values_list("group_id", "principal_id", "id")
    return {Place(group_id, principal_id): id_ for group_id, principal_id, id_ in rows}


def require_within_limits(places: Collection[Place], *, field: str | None = None) -> None:
    """For all the places that some members would have."""
    grants = grants_in_force({place.group_id for place in places}).values_list("group_id").annotate(Count("id"))
    sizes, held = dict(grants), Counter[str]()
    for place in places:
        held[place.principal_id] += sizes.get(place.group_id, 0)
    if max(Counter(place.principal_id for place in places).values(), default=0) > MAX_GROUPS_OF_MEMBER:
        raise Conflict("too_many_groups", f"A member is in at most {MAX_GROUPS_OF_MEMBER} groups.", field=field)
    if max(held.values(), default=0) > MAX_GRANTS_READ:
        raise Conflict("too_many_grants", f"A member's groups hold at most {MAX_GRANTS_READ:,} grants.", field=field)


def change_places_unguarded(
    by: Access | Actor, tenant_id: str, *, add: Iterable[Place] = (), remove: Iterable[Place] = (), via: str
) -> None:
    """The caller has decided that `by` may, and has locked the bench. Leaves out groups and members that it lacks."""
    _Change(tenant_id, add, remove).write(by, via)


class _Change:
    """What would really change, given the groups and members that a locked bench has."""

    def __init__(self, tenant_id: str, add: Iterable[Place], remove: Iterable[Place]) -> None:
        add, remove = dict.fromkeys(add), dict.fromkeys(remove)
        self.tenant_id, self.asked = tenant_id, [*add, *remove]
        self.groups = hold_groups(tenant_id, {place.group_id for place in self.asked})
        named = Membership.objects.filter(id__in=among({place.principal_id for place in self.asked}))
        self.members = {
            member.id: member
            for member in named.select_related("user")
            if member.tenant_id == tenant_id and member.status != Status.REMOVED
        }
        self.before = places_of(self.members)
        self.added = [place for place in add if self.knows(place) and place not in self.before]
        self.removed = [place for place in remove if self.knows(place) and place in self.before and place not in add]

    def knows(self, place: Place) -> bool:
        return place.group_id in self.groups and place.principal_id in self.members

    def write(self, by: Access | Actor, via: str) -> None:
        if self.removed:
            for batch in batches(self.removed, 10_000):
                GroupMember.objects.filter(id__in=[self.before[place] for place in batch]).delete()
            changes = [audit.Change(self.tenant_id, *self._event(place, via)) for place in self.removed]
            audit.record_changes(by, "group.member_removed", changes)
        if self.added:
            joining = {place.principal_id for place in self.added}
            kept = [place for place in self.before.keys() - self.removed if place.principal_id in joining]
            require_within_limits([*kept, *self.added])
            insert_all([GroupMember(tenant_id=self.tenant_id, **place._asdict()) for place in self.added])
            events = [self._event(place, via) for place in self.added]
            audit.record_many(by, "group.member_added", events, tenant_id=self.tenant_id)

    def _event(self, place: Place, via: str) -> tuple[Membership, dict[str, str]]:
        facts = {"groupId": place.group_id, "group": self.groups[place.group_id].name, "via": via}
        return self.members[place.principal_id], facts


@transaction.atomic
def change_places(
    access: Access, *, add: Iterable[Place] = (), remove: Iterable[Place] = (), via: str = "direct"
) -> None:
    """All or nothing, in a few statements however many there are. What is already so is left as it is."""
    access = enter_locked(access)
    change = _Change(access.tenant_id, add, remove)
    if not all(place.group_id in change.groups for place in change.asked):
        raise NotFound
    access.require_change("groups", reducing=True)
    access.require_see("members")
    if not all(map(change.knows, change.asked)) or not directory.knows_all(access, change.members):
        raise NotFound
    for role in {change.members[place.principal_id].role for place in (*change.added, *change.removed)}:
        access.require_rank(role)
    require_not_managed(access, {change.groups[place.group_id] for place in (*change.added, *change.removed)})
    _require_may_change(access, change.added, change.removed)
    change.write(access, via)


def add_to_group(access: Access, group_id: str, principal_id: str) -> None:
    change_places(access, add=[Place(group_id, principal_id)])


def remove_from_group(access: Access, group_id: str, principal_id: str) -> None:
    change_places(access, remove=[Place(group_id, principal_id)])
