from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("share.created"),
    EventType("share.ended"),
    EventType("share.member_added"),
    EventType("share.member_removed"),
    EventType("trust.changed"),
    EventType("trust.declined"),
    EventType("trust.withdrawn"),
    EventType("workbench.created"),
    EventType("workbench.deleted"),
    EventType("workbench.invite_created"),
    EventType("workbench.invite_revoked"),
    EventType("workbench.message_deleted"),
    EventType("workbench.moved"),
    EventType("workbench.participant_added"),
    EventType("workbench.participant_removed"),
    EventType("workbench.updated"),
]
