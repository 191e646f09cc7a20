from tenancy.audit.catalogue import EventType, Facts


def _member_change(before: Facts, after: Facts) -> str:
    match after.get("status"):
        case "suspended":
            return "{actor} suspended {target}."
        case "active":
            return "{actor} lifted the suspension of {target}."
        case "removed":
            return "{actor} removed {target}."
    return "{actor} changed the role of {target} from {old.role} to {role}."


EVENT_TYPES = [
    EventType("access_policy.updated", "{actor} changed who can join {target}."),
    EventType("agent.created", "{actor} added the agent {target} as {role}."),
    EventType("invite.accepted", "{actor} accepted an invite.", implied=("principalId",)),
    EventType("invite.created", "{actor} invited {target} as {role}."),
    EventType("invite.revoked", "{actor} revoked the invite for {target}."),
    EventType("member.joined", "{target} joined as {role}."),
    EventType("member.left", "{target} left.", implied=("status",)),
    EventType("member.removed", "{actor} removed {target}.", implied=("status",)),
    EventType("member.updated", _member_change, implied=("status",)),
    EventType("tenant.created", "{actor} created the bench {target}."),
    EventType("tenant.deleted", "{actor} deleted the bench {target}."),
    EventType("tenant.moved", "{actor} moved the bench {target} from {old.parentId} to {parentId}."),
    EventType("tenant.ownership_transferred", "{actor} handed ownership to {target}."),
    EventType("user.deleted", "{actor} deleted the account of {target}."),
]
