from tenancy.audit.catalogue import EventType, Facts


def _grantee(grant: Facts) -> str:
    if grant.get("principalId"):
        return "{principalId}"
    return "the group {groupId}" if grant.get("groupId") else "every {role}"


def _grant_created(before: Facts, after: Facts) -> str:
    verb = "forbade" if after.get("effect") == "deny" else "allowed"
    return f"{{actor}} {verb} {_grantee(after)} to “{{action}}” on “{{resource}}”."


def _grant_deleted(before: Facts, after: Facts) -> str:
    verb = "forbade" if before.get("effect") == "deny" else "allowed"
    return f"{{actor}} deleted the grant that {verb} {_grantee(before)} to “{{action}}” on “{{resource}}”."


def _bench_change(before: Facts, after: Facts) -> str:
    if "name" in after:
        return "{actor} renamed the bench {old.name} to {name}."
    return "{actor} changed the bench {target}."


EVENT_TYPES = [
    EventType("branding.updated", "{actor} changed the branding."),
    EventType("grant.created", _grant_created, implied=("effect",)),
    EventType("grant.deleted", _grant_deleted, implied=("effect",)),
    EventType("group.created", "{actor} created the group {target}."),
    EventType("group.deleted", "{actor} deleted the group {target}."),
    EventType("group.member_added", "{actor} added {target} to the group {group}.", implied=("groupId",)),
    EventType("group.member_removed", "{actor} removed {target} from the group {group}.", implied=("groupId",)),
    EventType("group.updated", "{actor} changed the group {target}."),
    EventType("group.withdrawn", "{actor} withdrew the inherited group {target} from this bench."),
    EventType("tenant.icon_changed", "{actor} changed the icon of {target}."),
    EventType("tenant.updated", _bench_change),
    EventType("token.created", "{actor} created the {kind} token {target}."),
    EventType("token.revoked", "{actor} revoked the {kind} token {target}."),
    EventType("user.created", "{actor} created an account for {target}."),
    EventType("user.mfa_reset", "{actor} reset two-step verification for {target}."),
    EventType("user.password_link_issued", "{actor} issued a link for {target} to set a password."),
    EventType("user.updated", "{actor} changed the account of {target}."),
]
