from datetime import datetime

from typing_extensions import TypedDict

from tenancy.audit.catalogue import EventType


class TenantExpiredData(TypedDict):
    name: str
    slug: str
    expiresAt: datetime


class WebhookTestData(TypedDict):
    name: str


EVENT_TYPES = [
    EventType("delivery.mail_tested"),
    EventType("delivery.replayed"),
    EventType("tenant.expired", TenantExpiredData),
    EventType("webhook.created"),
    EventType("webhook.deleted"),
    EventType("webhook.secret_rotated"),
    EventType("webhook.test", WebhookTestData),
    EventType("webhook.updated"),
]
