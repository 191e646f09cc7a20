from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("branding.updated"),
    EventType("grant.created"),
    EventType("grant.deleted"),
    EventType("group.created"),
    EventType("group.deleted"),
    EventType("group.member_added"),
    EventType("group.member_removed"),
    EventType("group.updated"),
    EventType("group.withdrawn"),
    EventType("tenant.icon_changed"),
    EventType("tenant.updated"),
    EventType("token.created"),
    EventType("token.revoked"),
    EventType("user.created"),
    EventType("user.mfa_reset"),
    EventType("user.password_link_issued"),
    EventType("user.updated"),
]
