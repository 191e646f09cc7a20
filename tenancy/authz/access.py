"""What an actor may do in one tenant. Get an `Access` from the gate."""

from dataclasses import dataclass
from functools import cached_property

from tenancy.authz.actors import Actor
from tenancy.authz.evaluator import Decision, Permissions
from tenancy.authz.requirements import Requirement
from tenancy.authz.resources import READING
from tenancy.errors import Forbidden, found
from tenancy.models import Role, Tenant
from tenancy.models.membership import outranks

_OWNER = Permissions(Role.OWNER)


@dataclass
class Access:
    actor: Actor
    tenant_id: str
    tenant_name: str
    parent_id: str | None
    # The actor's own active membership, which an operator or partner may lack, and what it permits.
    principal_id: str | None
    as_member: Permissions
    # This tenant or an ancestor has expired.
    expired: bool
    # This tenant or an ancestor requires a second factor of people.
    requires_mfa: bool
    # What keeps them out. Always None for a caller, since the gate refuses those.
    unmet: Requirement | None

    @cached_property
    def tenant(self) -> Tenant:
        return found(Tenant.objects.filter(id=self.tenant_id).first())

    @property
    def permissions(self) -> Permissions:
        return _OWNER if self.actor.operator else self.as_member

    @property
    def role(self) -> str | None:
        return self.permissions.role

    @property
    def member_role(self) -> str | None:
        return self.as_member.role

    @property
    def as_operator(self) -> bool:
        return self.actor.operator and self.member_role != Role.OWNER

    @property
    def is_root(self) -> bool:
        return self.parent_id is None

    @property
    def is_owner(self) -> bool:
        return self.role == Role.OWNER

    @property
    def is_owner_or_admin(self) -> bool:
        return self.role in (Role.OWNER, Role.ADMIN)

    @property
    def highest_role_to_give(self) -> str | None:
        """An admin under a deny of their own makes no other admin, who could be themselves without it."""
        return Role.MEMBER if self.role == Role.ADMIN and self.permissions.denies else self.role

    @property
    def roles_to_give(self) -> list[Role]:
        return [role for role in reversed(Role) if not outranks(role, self.role)]

    def decide(self, action: str, resource: str, explain: bool = False) -> Decision:
        """What a check answers, but for the resources that have a gate of their own."""
        if self.unmet:
            return Decision(False, self.unmet.value)
        decision = self.permissions.decide(action, resource, explain)
        return Decision(False, "tenant_expired") if decision.allowed and self.has_expired_for(action) else decision

    def has_expired_for(self, action: str) -> bool:
        return self.expired and action not in READING

    def may(self, action: str, resource: str) -> bool:
        """What the role and grants say, expiry aside."""
        return self.permissions.decide(action, resource).allowed

    def can_see(self, resource: str) -> bool:
        return self.may("read", resource)

    def can_change(self, resource: str) -> bool:
        return self.decide("manage", resource).allowed

    def require_see(self, resource: str) -> None:
        if not self.can_see(resource):
            raise Forbidden("forbidden", f"You may not see the {resource} here. Ask an owner for access.")

    def require_change(self, resource: str, *, reducing: bool = False) -> None:
        """`reducing` marks a change that only takes access or use away, which an expired tenant still permits."""
        if not self.may("manage", resource):
            raise Forbidden("forbidden", f"You may not change the {resource} here. Ask an owner for access.")
        if not reducing:
            self.require_unexpired()

    def require_unexpired(self) -> None:
        if self.expired:
            raise tenant_expired()

    def require_owner(self) -> None:
        if not self.is_owner:
            raise Forbidden("owner_required", "Only an owner can do this.")

    def require_rank(self, role: str) -> None:
        """Nobody acts on someone who holds a role above their own."""
        if outranks(role, self.role):
            raise Forbidden("role_above_own", f"The {role} role is above your own. Ask an owner.", field="role")

    def require_may_give(self, role: str) -> None:
        """To a person. An agent needs only `require_rank`, since it carries its maker's denies."""
        self.require_rank(role)
        if outranks(role, self.highest_role_to_give):
            detail = "A deny grant restricts you, so you cannot make someone an admin. Ask an owner."
            raise Forbidden("role_above_own", detail, field="role")


def tenant_expired() -> Forbidden:
    return Forbidden("tenant_expired", "This bench has expired and is read-only. The hub's operator can extend it.")
