from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("scim_token.created"),
    EventType("scim_token.revoked"),
    EventType("scim_user.created"),
    EventType("scim_user.deleted"),
    EventType("scim_user.updated"),
]
