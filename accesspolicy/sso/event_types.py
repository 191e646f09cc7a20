from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("domain.added"),
    EventType("domain.lapsed"),
    EventType("domain.lost"),
    EventType("domain.removed"),
    EventType("domain.updated"),
    EventType("domain.verified"),
    EventType("join_request.approved"),
    EventType("join_request.created"),
    EventType("join_request.declined"),
    EventType("sso.bypassed"),
    EventType("sso.identity_linked"),
    EventType("sso.requirement_changed"),
    EventType("sso.signed_in"),
    EventType("sso_connection.certificate_expiring"),
    EventType("sso_connection.created"),
    EventType("sso_connection.deleted"),
    EventType("sso_connection.tested"),
    EventType("sso_connection.updated"),
]
