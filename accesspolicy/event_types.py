from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("access_policy.updated"),
    EventType("agent.created"),
    EventType("invite.accepted"),
    EventType("invite.created"),
    EventType("invite.revoked"),
    EventType("member.joined"),
    EventType("member.left"),
    EventType("member.removed"),
    EventType("member.updated"),
    EventType("tenant.created"),
    EventType("tenant.deleted"),
    EventType("tenant.moved"),
    EventType("tenant.ownership_transferred"),
    EventType("user.deleted"),
]
