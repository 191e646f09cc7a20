from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("plan.created"),
    EventType("plan.deleted"),
    EventType("plan.updated"),
    EventType("policy.updated"),
    EventType("quota.threshold"),
    EventType("tenant.resumed"),
    EventType("tenant.suspended"),
]
