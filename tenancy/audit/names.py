"""The names behind the ids in events.

An event keeps the names of benches, rooms and groups as they were. It keeps no person's name: those are read when it
is shown, so that they go with the account.
"""

from collections.abc import Collection, Iterator, Sequence

from tenancy.db.sql import among
from tenancy.models import AuditEvent, Group, Membership, Tenant, User

# The keys of `before` and `after` that a reader wants a name for, and what to say when there is none to give.
THINGS = {
    "parentId": "another bench",
    "workbenchId": "a deleted workbench",
    "groupId": "a deleted group",
    "groupIds": "a deleted group",
}
PEOPLE = {"principalId": "a former member", "authorPrincipalId": "a member", "userId": "a deleted account"}


def _ids_in(event: AuditEvent, keys: Collection[str]) -> Iterator[str]:
    for facts in () if event.from_product else (event.before or {}, event.after or {}):
        for key in facts.keys() & keys:
            given = facts[key] if isinstance(facts[key], list) else [facts[key]]
            yield from (id_ for id_ in given if isinstance(id_, str))


def _things_to_name(event: AuditEvent) -> list[str]:
    if event.after and event.action.startswith("group.member_"):
        # These hold the group's name already.
        return []
    ids = list(_ids_in(event, THINGS))
    if event.action.endswith(".moved") and event.as_operator and event.target_id != event.tenant_id:
        # An operator may move something between two customers, who must not learn each other's names.
        return [id_ for id_ in ids if id_ == event.tenant_id]
    return ids


def bench_names(ids: Collection[str]) -> dict[str, str]:
    """Of rooms too. A deleted one has the name under which its deletion was recorded."""
    if not ids:
        return {}
    names = dict(Tenant.objects.filter(id__in=among(ids)).values_list("id", "name"))
    if gone := set(ids) - names.keys():
        deletions = AuditEvent.objects.filter(
            target_id__in=among(gone), action__in=["tenant.deleted", "workbench.deleted"], from_product=False
        )
        names.update(deletions.values_list("target_id", "target_label"))
    return names


def keep_names(events: Sequence[AuditEvent]) -> None:
    """Fills `names` in those that have none yet. Takes no statement unless one mentions a bench or a group."""
    wanted = [(event, ids) for event in events if event.names is None and (ids := _things_to_name(event))]
    every = {id_ for _, ids in wanted for id_ in ids}
    groups = {id_ for id_ in every if id_.startswith("grp_")}
    names = bench_names(every - groups)
    if groups:
        names.update(Group.objects.filter(id__in=among(groups)).values_list("id", "name"))
    for event, ids in wanted:
        event.names = {id_: names[id_] for id_ in ids if id_ in names}


def people_in(events: Sequence[AuditEvent]) -> dict[str, str]:
    """By the id of an account or a membership. Someone with no name goes by the address in the event, if it has one."""
    mentioned = {id_ for event in events for id_ in _ids_in(event, PEOPLE)}
    ids = mentioned | {event.actor_id for event in events}
    ids |= {event.target_id for event in events if not event.from_product}
    accounts = User.objects.filter(id__in=among(ids)).values_list("id", "name", "email")
    members = Membership.objects.filter(id__in=among(ids)).values_list("id", "user__name", "user__email", "agent_name")
    rows = [*accounts, *((id_, name or agent, email) for id_, name, email, agent in members)]
    return {id_: name or email for id_, name, email in rows if name or (email and id_ in mentioned)}
