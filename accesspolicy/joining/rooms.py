"""Who may manage a workbench. It is here because a workbench's invites die with their maker's right to make them."""

from tenancy.authz.access import Access
from tenancy.models import Role


def resource_of(room_id: str) -> str:
    return f"workbench:{room_id}"


def managing_role(access: Access, room_id: str, role_in_room: str | None) -> str | None:
    """The higher of what the owning bench and the workbench itself make the actor. None if neither is enough."""
    decision = access.permissions.decide("manage", resource_of(room_id))
    if decision.reason == "grant" and not decision.allowed:
        return None
    if access.is_owner or role_in_room == Role.OWNER:
        return Role.OWNER
    return Role.ADMIN if decision.allowed or role_in_room == Role.ADMIN else None
