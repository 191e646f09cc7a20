from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("hub.operator_mfa_changed"),
    EventType("tenant.mfa_changed"),
    EventType("user.email_verified"),
    EventType("user.mfa_added"),
    EventType("user.mfa_removed"),
    EventType("user.password_changed"),
    EventType("user.recovery_codes_replaced"),
    EventType("user.signed_up"),
]
