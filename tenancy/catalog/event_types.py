from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("catalog_entry.created", "{actor} added the catalog entry {target}."),
    EventType("catalog_entry.deleted", "{actor} deleted the catalog entry {target}."),
    EventType("catalog_entry.updated", "{actor} changed the catalog entry {target}."),
    EventType("credential.created", "{actor} added the credential {target}."),
    EventType("credential.deleted", "{actor} deleted the credential {target}."),
    EventType("credential.resolved", "{actor} read the secret of the credential {target} for {bench}."),
    EventType("credential.secret_replaced", "{actor} replaced the secret of the credential {target}."),
    EventType("credential.updated", "{actor} changed the credential {target}."),
    EventType("provider.created", "{actor} added the provider {target}."),
    EventType("provider.deleted", "{actor} deleted the provider {target}."),
    EventType("provider.updated", "{actor} changed the provider {target}."),
]
