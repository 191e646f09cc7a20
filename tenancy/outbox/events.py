"""Queues events for the webhooks that subscribe to them, inside the transaction of the change that they report."""

import secrets
import threading
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import transaction

from tenancy.db.bulk import insert_all
from tenancy.db.sql import fetch_prepared
from tenancy.db.tree import CHAIN
from tenancy.models import AuditEvent
from tenancy.outbox.models import Announcement, Delivery, Payload
from tenancy.outbox.patterns import matches
from tenancy.presenters import audit_event_data
from tenancy.text.json import dumps

# A change writes up to this many deliveries itself. More are left to the worker, outside the change's locks.
MAX_DIRECT = 10

# Spares this process's worker the wait for its next poll. The table is the truth.
wake_up = threading.Event()

_LISTENING = f"""
SELECT id, events FROM outbox_webhook WHERE tenant_id IS NULL
UNION ALL
SELECT id, events FROM outbox_webhook WHERE tenant_id IN ({CHAIN} SELECT id FROM chain)"""


def announce(event_type: str, tenant_id: str, data: Mapping[str, Any]) -> None:
    """Call inside the change's transaction, and never with a secret. `tenant_id` is empty for the hub's own events."""
    announce_many(event_type, tenant_id, [data])


def announce_recorded(action: str, tenant_id: str, events: Iterable[AuditEvent], **kwargs: Any) -> None:
    announce_many(action, tenant_id, (audit_event_data(event, to_operator=True) for event in events))


def announce_many(event_type: str, tenant_id: str, each_data: Iterable[Mapping[str, Any]]) -> None:
    """`each_data` is read only if somebody subscribes."""
    listening = fetch_prepared(_LISTENING, [tenant_id])
    if subscribed := [webhook_id for webhook_id, events in listening if matches(events.split(), event_type)]:
        announce_to(subscribed, event_type, tenant_id, each_data)


@transaction.atomic(savepoint=False)
def announce_to(
    webhook_ids: Sequence[str], event_type: str, tenant_id: str, each_data: Iterable[Mapping[str, Any]]
) -> list[Delivery]:
    """Returns the deliveries that it wrote itself."""
    batch = Announcement(
        key=secrets.token_hex(12), event_type=event_type, tenant_id=tenant_id, webhook_ids=" ".join(webhook_ids)
    )
    payloads = [
        Payload(
            id=batch.payload_id(position),
            body=_body(event_type, tenant_id, data, batch.created_at),
            created_at=batch.created_at,
        )
        for position, data in enumerate(each_data)
    ]
    batch.size = len(payloads)
    insert_all(payloads)
    if batch.size * len(webhook_ids) > MAX_DIRECT:
        insert_all([batch])
        transaction.on_commit(wake_up.set)
        return []
    return queue([batch.delivery(webhook_id, position) for position in range(batch.size) for webhook_id in webhook_ids])


def _body(event_type: str, tenant_id: str, data: Mapping[str, Any], moment: datetime) -> str:
    return dumps({"type": event_type, "timestamp": moment, "tenantId": tenant_id or None, "data": dict(data)}).decode()


@transaction.atomic(savepoint=False)
def queue(deliveries: list[Delivery]) -> list[Delivery]:
    insert_all(deliveries)
    transaction.on_commit(wake_up.set)
    return deliveries
