from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("app.created"),
    EventType("app.deleted"),
    EventType("app.secret_rotated"),
    EventType("app.sign_in_ended"),
    EventType("app.token_reused"),
    EventType("app.updated"),
    EventType("signing_key.rotated"),
]
