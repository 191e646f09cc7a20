from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("app.created", "{actor} registered the app {target}."),
    EventType("app.deleted", "{actor} deleted the app {target}."),
    EventType("app.secret_rotated", "{actor} replaced the secret of the app {target}."),
    EventType("app.sign_in_ended", "{actor} signed out of the app {target}."),
    EventType("app.signed_in", "{actor} signed in to the app {target}."),
    EventType("app.token_reused", "A spent token was used again, so {actor} was signed out of {target}."),
    EventType("app.updated", "{actor} changed the app {target}."),
    EventType("signing_key.rotated", "{actor} replaced the key that signs apps' tokens."),
]
