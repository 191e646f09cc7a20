from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("catalog_entry.created"),
    EventType("catalog_entry.deleted"),
    EventType("catalog_entry.updated"),
    EventType("credential.created"),
    EventType("credential.deleted"),
    EventType("credential.resolved"),
    EventType("credential.secret_replaced"),
    EventType("credential.updated"),
    EventType("provider.created"),
    EventType("provider.deleted"),
    EventType("provider.updated"),
]
