from datetime import datetime

from typing_extensions import TypedDict

from tenancy.audit.catalogue import EventType


class QuotaThresholdData(TypedDict):
    limit: str
    percent: int
    used: int
    max: int
    periodStart: datetime


EVENT_TYPES = [
    EventType("plan.created", "{actor} created the plan {target}."),
    EventType("plan.deleted", "{actor} deleted the plan {target}."),
    EventType("plan.updated", "{actor} changed the plan {target}."),
    EventType("policy.updated", "{actor} changed the limits of {target}."),
    EventType("quota.threshold", data=QuotaThresholdData),
    EventType("tenant.resumed", "{actor} resumed the bench {target}."),
    EventType("tenant.suspended", "{actor} suspended the bench {target}."),
]
