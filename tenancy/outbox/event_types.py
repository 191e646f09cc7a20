from datetime import datetime

from typing_extensions import TypedDict

from tenancy.audit.catalogue import EventType, Facts


class TenantExpiredData(TypedDict):
    name: str
    slug: str
    expiresAt: datetime


class WebhookTestData(TypedDict):
    name: str


def _replayed(before: Facts, after: Facts) -> str:
    if "count" in after:
        return "{actor} replayed the failed deliveries of {target}."
    return "{actor} replayed a delivery of {target}."


def _webhook_change(before: Facts, after: Facts) -> str:
    if list(after) == ["paused"]:
        return "{actor} paused the webhook {target}." if after["paused"] else "{actor} resumed the webhook {target}."
    return "{actor} changed the webhook {target}."


EVENT_TYPES = [
    EventType("delivery.mail_tested", "{actor} sent a test mail to {to}."),
    EventType("delivery.replayed", _replayed),
    EventType("tenant.expired", data=TenantExpiredData),
    EventType("webhook.created", "{actor} created the webhook {target}."),
    EventType("webhook.deleted", "{actor} deleted the webhook {target}."),
    EventType("webhook.orphaned", "The webhook {target} was paused, because its maker is no longer an owner."),
    EventType("webhook.secret_rotated", "{actor} replaced the secret of the webhook {target}."),
    EventType("webhook.test", data=WebhookTestData),
    EventType("webhook.updated", _webhook_change),
]
