from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("user.erased", "{actor} erased a person from the records."),
    EventType("user.exported", "{actor} exported the data of {target}."),
]
