"""Queues events for the webhooks that subscribe to them, inside the transaction of the change that they report."""

import threading
from collections.abc import Iterable, Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from tenancy.db.sql import fetch_prepared
from tenancy.db.tree import CHAIN
from tenancy.outbox.models import Delivery
from tenancy.text.downloads import batches
from tenancy.text.json import dumps

BATCH = 1000

# Spares this process's worker the wait for its next poll. The table is the truth.
wake_up = threading.Event()

_LISTENING = f"""
SELECT id, events FROM outbox_webhook WHERE tenant_id IS NULL
UNION ALL
SELECT id, events FROM outbox_webhook WHERE tenant_id IN ({CHAIN} SELECT id FROM chain)"""


def announce(event_type: str, tenant_id: str, data: Mapping[str, Any]) -> None:
    """Call inside the change's transaction, and never with a secret. `tenant_id` is empty for the hub's own events."""
    announce_many(event_type, tenant_id, [data])


def announce_many(event_type: str, tenant_id: str, each_data: Iterable[Mapping[str, Any]]) -> None:
    """`each_data` is read only if somebody subscribes."""
    listening = fetch_prepared(_LISTENING, [tenant_id])
    if subscribed := [webhook_id for webhook_id, events in listening if matches(events.split(), event_type)]:
        queue(
            event_delivery(webhook_id, event_type, tenant_id, data) for data in each_data for webhook_id in subscribed
        )


def matches(patterns: Iterable[str], event_type: str) -> bool:
    return any(
        event_type.startswith(pattern[:-1]) if pattern.endswith("*") else pattern == event_type for pattern in patterns
    )


def event_delivery(webhook_id: str, event_type: str, tenant_id: str, data: Mapping[str, Any]) -> Delivery:
    now = timezone.now()
    payload = dumps({"type": event_type, "timestamp": now, "tenantId": tenant_id or None, "data": dict(data)})
    return Delivery(
        webhook_id=webhook_id, event_type=event_type, tenant_id=tenant_id, payload=payload.decode(), next_attempt_at=now
    )


def queue(deliveries: Iterable[Delivery]) -> None:
    for batch in batches(deliveries, BATCH):
        Delivery.objects.bulk_create(batch)
    transaction.on_commit(wake_up.set)
