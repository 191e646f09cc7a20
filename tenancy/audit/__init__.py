"""Writes and reads the audit log."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import QuerySet

from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.db.bulk import insert_all
from tenancy.models import AuditEvent, Record
from tenancy.outbox.events import announce_many
from tenancy.presenters import audit_event_data

Facts = Mapping[str, Any] | None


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
    if isinstance(by, Access):
        actor, as_operator, tenant_id = by.actor, by.as_operator, tenant_id or by.tenant_id
    else:
        actor, as_operator = by, by.operator
    events = [
        AuditEvent(
            tenant_id=tenant_id or "",
            action=action,
            actor_kind=actor.kind,
            actor_id=actor.id,
            actor_label=actor.label,
            as_operator=as_operator,
            target_type=target._meta.model_name or "",
            target_id=str(target.pk),
            target_label=target.audit_label,
            before=before,
            after=after,
        )
        for target, after in targets_with_after
    ]
    insert_all(events)
    announce_many(action, tenant_id or "", map(audit_event_data, events))
    return events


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
