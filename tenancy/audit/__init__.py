"""Writes and reads the audit log."""

from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.dispatch import Signal

from tenancy.audit.indexing import index
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor, ActorKind
from tenancy.cleanup.queue import State, Task
from tenancy.db.bulk import insert_all
from tenancy.models import AuditEvent, Record
from tenancy.origin import current_ip, current_request_id

Facts = Mapping[str, Any] | None

_LOGS_A_STEP = 50
# What these do during a call is not the caller's doing, or is told to another customer.
_WITHOUT_ORIGIN = (ActorKind.SYSTEM, ActorKind.BENCH)

# Sent inside a transaction, with `action`, `tenant_id` and `events`. The outbox listens.
recorded = Signal()


class Author(NamedTuple):
    """What an event says of who acted. A cleanup keeps it, to record events in their name."""

    actor_kind: str
    actor_id: str
    actor_label: str
    as_operator: bool
    via_id: str = ""
    via_label: str = ""


class Change(NamedTuple):
    tenant_id: str | None
    target: Record
    before: Facts = None
    after: Facts = None


def author_of(by: Access | Actor) -> Author:
    actor, as_operator = (by.actor, by.as_operator) if isinstance(by, Access) else (by, by.operator)
    # Every change is recorded in its own transaction, so this undoes one that a viewing got as far as.
    actor.require_acting()
    return Author(actor.kind, actor.id, actor.label, as_operator, *(actor.via or ()))


def record(
    by: Access | Actor,
    action: str,
    target: Record,
    *,
    before: Facts = None,
    after: Facts = None,
    tenant_id: str | None = None,
) -> AuditEvent:
    """Call inside the change's transaction, and never with a secret. The event goes to the log of `by`'s tenant."""
    return record_many(by, action, [(target, after)], before=before, tenant_id=tenant_id)[0]


def record_many(
    by: Access | Actor,
    action: str,
    targets_with_after: Iterable[tuple[Record, Facts]],
    *,
    before: Facts = None,
    tenant_id: str | None = None,
) -> list[AuditEvent]:
    """Records one action on many targets, and queues its webhooks, in a few statements."""
    tenant_id = tenant_id or (by.tenant_id if isinstance(by, Access) else "")
    changes = [Change(tenant_id, target, before, after) for target, after in targets_with_after]
    return record_changes(by, action, changes)


def record_changes(by: Access | Actor | Author, action: str, changes: Iterable[Change]) -> list[AuditEvent]:
    """Records one action in the logs of any number of tenants, in one statement."""
    author = by if isinstance(by, Author) else author_of(by)
    origin = {} if author.actor_kind in _WITHOUT_ORIGIN else {"ip": current_ip(), "request_id": current_request_id()}
    events = [
        AuditEvent(
            tenant_id=change.tenant_id or "",
            action=action,
            **author._asdict(),
            **origin,
            target_type=change.target._meta.model_name or "",
            target_id=str(change.target.pk),
            target_label=change.target.audit_label,
            before=change.before,
            after=change.after,
        )
        for change in changes
    ]
    return store(events)


def store(events: list[AuditEvent]) -> list[AuditEvent]:
    """Writes new events of one actor, and queues their webhooks."""
    index(events)
    insert_all(events)
    if len({event.tenant_id for event in events}) <= _LOGS_A_STEP:
        _announce(events)
    else:
        # Finding the webhooks takes a statement for each tenant.
        ANNOUNCE_EVENTS.queue(events[0].actor_id, {"eventIds": [event.id for event in events]})
    return events


def _announce(events: Iterable[AuditEvent]) -> None:
    for (action, tenant_id), alike in groupby(events, attrgetter("action", "tenant_id")):
        recorded.send(AuditEvent, action=action, tenant_id=tenant_id, events=list(alike))


def _announce_some(state: State) -> State | None:
    now, later = state["eventIds"][:_LOGS_A_STEP], state["eventIds"][_LOGS_A_STEP:]
    _announce(AuditEvent.objects.filter(id__in=now).order_by("created_at"))
    return {"eventIds": later} if later else None


ANNOUNCE_EVENTS = Task("announce_events", _announce_some)


def record_change(
    by: Access | Actor, action: str, target: Record, before: Mapping[str, Any], after: Mapping[str, Any]
) -> None:
    """Records the keys that differ, if any do."""
    changed = [key for key in after if before[key] != after[key]]
    if changed:
        record(by, action, target, before={k: before[k] for k in changed}, after={k: after[k] for k in changed})


def events_of(access: Access) -> QuerySet[AuditEvent]:
    access.require_see("audit")
    return AuditEvent.objects.filter(tenant_id=access.tenant_id)


def all_events(actor: Actor) -> QuerySet[AuditEvent]:
    actor.require_operator()
    return AuditEvent.objects.all()
