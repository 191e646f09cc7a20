"""The JSON shapes of webhooks and deliveries, shared by the API and by `--json`."""

from datetime import datetime
from typing import Any, Literal

import orjson
from typing_extensions import TypedDict

from tenancy.outbox.models import Delivery, Webhook


class WebhookData(TypedDict):
    id: str
    name: str
    url: str
    events: list[str]
    tenantId: str | None
    # The account whose rights a bench's own webhook has.
    makerId: str | None
    paused: bool
    status: Literal["active", "failing", "paused"]
    createdAt: datetime


class WebhookWithSecretData(WebhookData):
    secret: str


def webhook_data(hook: Webhook) -> WebhookData:
    return {
        "id": hook.id,
        "name": hook.name,
        "url": hook.url,
        "events": hook.events.split(),
        "tenantId": hook.tenant_id,
        "makerId": hook.maker.user_id,
        "paused": hook.paused,
        "status": hook.status,
        "createdAt": hook.created_at,
    }


def webhook_with_secret_data(hook: Webhook, secret: str) -> WebhookWithSecretData:
    return {**webhook_data(hook), "secret": secret}


class AttemptData(TypedDict):
    at: datetime
    status: int | None
    error: str | None
    ms: int


class DeliveryData(TypedDict):
    id: str
    webhookId: str | None
    type: str
    state: str
    payload: dict[str, Any]
    attempts: int
    history: list[AttemptData]
    nextAttemptAt: datetime | None
    createdAt: datetime


def delivery_data(delivery: Delivery) -> DeliveryData:
    return {
        "id": delivery.id,
        "webhookId": delivery.webhook_id,
        "type": delivery.event_type,
        "state": delivery.state,
        "payload": orjson.loads(delivery.payload),
        "attempts": delivery.attempts,
        "history": [
            {"at": datetime.fromisoformat(one["at"]), "status": one["status"], "error": one["error"], "ms": one["ms"]}
            for one in delivery.history
        ],
        "nextAttemptAt": delivery.next_attempt_at,
        "createdAt": delivery.created_at,
    }


def receiver_label(delivery: Delivery) -> str:
    if delivery.webhook_id is None:
        return ", ".join(orjson.loads(delivery.payload)["to"])
    return str(delivery.webhook or "A deleted webhook")


def last_error(delivery: Delivery) -> str | None:
    return delivery.history[-1]["error"] if delivery.history else None


DELIVERY_COLUMNS = ["id", "createdAt", "type", "to", "state", "attempts", "error"]


def delivery_row(delivery: Delivery) -> dict[str, Any]:
    return {**delivery_data(delivery), "to": receiver_label(delivery), "error": last_error(delivery)}
