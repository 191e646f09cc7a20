from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("grant.created"),
    EventType("grant.deleted"),
    EventType("tenant.icon_changed"),
    EventType("tenant.updated"),
    EventType("token.created"),
    EventType("token.revoked"),
    EventType("user.created"),
    EventType("user.mfa_reset"),
    EventType("user.password_link_issued"),
    EventType("user.updated"),
]
