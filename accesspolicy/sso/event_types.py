from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("domain.added", "{actor} added the domain {target}."),
    EventType("domain.lapsed", "The domain {target} is no longer verified, since its DNS record is gone."),
    EventType("domain.lost", "Another bench proved that the domain {target} is theirs."),
    EventType("domain.removed", "{actor} removed the domain {target}."),
    EventType("domain.updated", "{actor} changed the domain {target}."),
    EventType("domain.verified", "{actor} verified the domain {target}."),
    EventType("join_request.approved", "{actor} approved the request of {target} to join."),
    EventType("join_request.created", "{actor} asked to join."),
    EventType("join_request.declined", "{actor} declined the request of {target} to join."),
    EventType("sso.bypassed", "{actor} came in as an owner without single sign-on."),
    EventType("sso.identity_linked", "{actor} linked their account to single sign-on."),
    EventType("sso.requirement_changed", "{actor} changed the single sign-on requirement of {target}."),
    EventType("sso.signed_in", "{actor} signed in through single sign-on."),
    EventType("sso_connection.certificate_expiring", "The certificate of the connection {target} is about to expire."),
    EventType("sso_connection.created", "{actor} added the single sign-on connection {target}."),
    EventType("sso_connection.deleted", "{actor} deleted the single sign-on connection {target}."),
    EventType("sso_connection.tested", "{actor} tested the single sign-on connection {target}."),
    EventType("sso_connection.updated", "{actor} changed the single sign-on connection {target}."),
]
