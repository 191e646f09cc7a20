from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("scim_token.created", "{actor} created the directory token {target}."),
    EventType("scim_token.revoked", "{actor} revoked the directory token {target}."),
    EventType("scim_user.created", "{actor} added {target} from the directory."),
    EventType("scim_user.deleted", "{actor} deleted the directory's record of {target}."),
    EventType("scim_user.updated", "{actor} changed the directory's record of {target}."),
]
