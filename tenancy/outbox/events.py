"""Queues events for the webhooks that subscribe to them, inside the transaction of the change that they report."""

import secrets
import threading
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from django.db import transaction

from tenancy.db.bulk import insert_all
from tenancy.db.sql import fetch_prepared
from tenancy.db.tree import CHAIN
from tenancy.models import AuditEvent
from tenancy.outbox.makers import may_read_log
from tenancy.outbox.models import Announcement, Delivery, Maker, Payload
from tenancy.outbox.patterns import matches
from tenancy.presenters import audit_event_data
from tenancy.text.json import dumps

# A change writes up to this many deliveries itself. More are left to the worker, outside the change's locks.
MAX_DIRECT = 10

# Spares this process's worker the wait for its next poll. The table is the truth.
wake_up = threading.Event()
_wake_up_for_benches = threading.Event()

_LISTENING = f"""
SELECT id, events, of_bench, maker_id, made_as_operator FROM outbox_webhook WHERE tenant_id IS NULL
UNION ALL
SELECT id, events, of_bench, maker_id, made_as_operator FROM outbox_webhook
WHERE tenant_id IN ({CHAIN} SELECT id FROM chain)"""


def wake_up_for(*, of_bench: bool) -> threading.Event:
    return _wake_up_for_benches if of_bench else wake_up


def announce(event_type: str, tenant_id: str, data: Mapping[str, Any]) -> None:
    """Call inside the change's transaction, and never with a secret. `tenant_id` is empty for the hub's own events."""
    announce_many(event_type, tenant_id, [data])


def announce_recorded(action: str, tenant_id: str, events: Sequence[AuditEvent], **kwargs: Any) -> None:
    for of_bench, webhook_ids in _subscribed(action, tenant_id).items():
        each_data = (audit_event_data(event, to_operator=not of_bench) for event in events)
        announce_to(webhook_ids, action, tenant_id, each_data, of_bench=of_bench)


def announce_many(event_type: str, tenant_id: str, each_data: Iterable[Mapping[str, Any]]) -> None:
    """`each_data` is read only if somebody subscribes."""
    if subscribed := _subscribed(event_type, tenant_id):
        each_data = list(each_data)
        for of_bench, webhook_ids in subscribed.items():
            announce_to(webhook_ids, event_type, tenant_id, each_data, of_bench=of_bench)


def _subscribed(event_type: str, tenant_id: str) -> dict[bool, list[str]]:
    """The ids of the webhooks that get such an event, by whether they are a bench's own."""
    listening = fetch_prepared(_LISTENING, [tenant_id])
    if not listening:
        return {}
    subscribed: dict[bool, list[str]] = {}
    may_read = cache(may_read_log)
    for webhook_id, events, of_bench, *maker in listening:
        if matches(events.split(), event_type) and (not of_bench or may_read(Maker(*maker), tenant_id)):
            subscribed.setdefault(bool(of_bench), []).append(webhook_id)
    return subscribed


@transaction.atomic(savepoint=False)
def announce_to(
    webhook_ids: Sequence[str],
    event_type: str,
    tenant_id: str,
    each_data: Iterable[Mapping[str, Any]],
    *,
    of_bench: bool = False,
) -> list[Delivery]:
    """Returns the deliveries that it wrote itself."""
    batch = Announcement(
        key=secrets.token_hex(12),
        event_type=event_type,
        tenant_id=tenant_id,
        webhook_ids=" ".join(webhook_ids),
        of_bench=of_bench,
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
        transaction.on_commit(wake_up_for(of_bench=of_bench).set)
        return []
    deliveries = [batch.delivery(webhook_id, position) for position in range(batch.size) for webhook_id in webhook_ids]
    return queue(deliveries, of_bench=of_bench)


def _body(event_type: str, tenant_id: str, data: Mapping[str, Any], moment: datetime) -> str:
    return dumps({"type": event_type, "timestamp": moment, "tenantId": tenant_id or None, "data": dict(data)}).decode()


@transaction.atomic(savepoint=False)
def queue(deliveries: list[Delivery], *, of_bench: bool = False) -> list[Delivery]:
    insert_all(deliveries)
    transaction.on_commit(wake_up_for(of_bench=of_bench).set)
    return deliveries
