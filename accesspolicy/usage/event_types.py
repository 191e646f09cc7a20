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
    EventType("plan.created"),
    EventType("plan.deleted"),
    EventType("plan.updated"),
    EventType("policy.updated"),
    EventType("quota.threshold", QuotaThresholdData),
    EventType("tenant.resumed"),
    EventType("tenant.suspended"),
]
