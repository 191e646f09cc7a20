from tenancy.audit.catalogue import EventType

EVENT_TYPES = [
    EventType("share.created", "{actor} shared {target}.", implied=("workbenchId",)),
    EventType("share.ended", "{actor} stopped sharing {target}.", implied=("workbenchId",)),
    EventType("share.member_added", "{actor} let {target} into the shared workbench {workbenchId}."),
    EventType("share.member_removed", "{actor} took {target} out of the shared workbench {workbenchId}."),
    EventType("trust.changed", "{actor} set trust with {target} to {direction}."),
    EventType("trust.declined", "{actor} declined the trust that {target} offered."),
    EventType("trust.withdrawn", "{actor} withdrew trust in {target}."),
    EventType("workbench.created", "{actor} created the workbench {target}."),
    EventType("workbench.deleted", "{actor} deleted the workbench {target}."),
    EventType("workbench.invite_created", "{actor} invited {for} to the workbench {target}."),
    EventType("workbench.invite_revoked", "{actor} revoked the invite for {for} to the workbench {target}."),
    EventType("workbench.message_deleted", "{actor} deleted a message by {authorPrincipalId} in {target}."),
    EventType("workbench.moved", "{actor} moved the workbench {target} from {old.parentId} to {parentId}."),
    EventType("workbench.participant_added", "{actor} added {participant} to the workbench {target} as {role}."),
    EventType("workbench.participant_removed", "{actor} removed {participant} from the workbench {target}."),
    EventType("workbench.updated", "{actor} changed the workbench {target}."),
]
