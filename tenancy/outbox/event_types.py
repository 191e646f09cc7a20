from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("delivery.mail_tested"),
    EventType("delivery.replayed"),
    EventType("tenant.expired"),
    EventType("webhook.created"),
    EventType("webhook.deleted"),
    EventType("webhook.secret_rotated"),
    EventType("webhook.test"),
    EventType("webhook.updated"),
]
