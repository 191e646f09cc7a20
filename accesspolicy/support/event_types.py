from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("member.viewing_ended", "{actor} stopped viewing this bench as {target}."),
    EventType("member.viewing_started", "{actor} began to view this bench as {target}."),
    EventType("user.disabled", "{actor} disabled the account of {target}."),
    EventType("user.enabled", "{actor} enabled the account of {target}."),
    EventType("user.signed_out_everywhere", "{actor} signed {target} out everywhere."),
]
