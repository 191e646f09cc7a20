from datetime import datetime

from typing_extensions import TypedDict

from tenancy.audit.catalogue import EventType, Facts


class QuotaThresholdData(TypedDict):
    limit: str
    percent: int
    used: int
    max: int
    periodStart: datetime


def _warned(before: Facts, after: Facts) -> str:
    about = "its use of a limit" if "limits" in after else "the end of its trial"
    return f"The owners of {{target}} were mailed about {about}."


EVENT_TYPES = [
    EventType("plan.applied", "{actor} put {target} on the plan {plan}."),
    EventType("plan.created", "{actor} created the plan {target}."),
    EventType("plan.deleted", "{actor} deleted the plan {target}."),
    EventType("plan.rolled_out", "{actor} applied the plan {target} again to all that are on it."),
    EventType("plan.updated", "{actor} changed the plan {target}."),
    EventType("policy.updated", "{actor} changed the limits of {target}."),
    EventType("quota.threshold", data=QuotaThresholdData),
    EventType("tenant.resumed", "{actor} resumed the bench {target}."),
    EventType("tenant.suspended", "{actor} suspended the bench {target}."),
    EventType("tenant.warned", _warned),
]
