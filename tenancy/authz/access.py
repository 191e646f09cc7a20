"""What an actor may do in one tenant. Only the gate makes an `Access`."""

from dataclasses import dataclass
from functools import cached_property

from tenancy.authz.actors import Actor
from tenancy.authz.evaluator import RuleSet, decide
from tenancy.errors import Forbidden, found
from tenancy.models import Role, Tenant
from tenancy.models.membership import outranks

# Every member may `read` on `*`, so looking at these takes `manage` as well.
_SENSITIVE = frozenset({"audit", "invites", "tokens", "grants"})


@dataclass
class Access:
    actor: Actor
    tenant_id: str
    tenant_name: str
    parent_id: str | None
    # The actor's own active membership, which an operator or partner may lack.
    principal_id: str | None
    member_role: str | None
    grants: tuple[RuleSet, ...]
    # This tenant or an ancestor has expired.
    expired: bool
    # This tenant or an ancestor requires a second factor of people.
    requires_mfa: bool = False

    @property
    def lacks_mfa(self) -> bool:
        return self.actor.operator_lacks_mfa or (
            self.requires_mfa and self.actor.kind == "user" and not self.actor.has_mfa
        )

    @cached_property
    def tenant(self) -> Tenant:
        return found(Tenant.objects.filter(id=self.tenant_id).first())

    @property
    def role(self) -> str | None:
        return "owner" if self.actor.operator else self.member_role

    @property
    def as_operator(self) -> bool:
        return self.actor.operator and self.member_role != Role.OWNER

    @property
    def is_root(self) -> bool:
        return self.parent_id is None

    @property
    def is_owner(self) -> bool:
        return self.role == "owner"

    @property
    def is_owner_or_admin(self) -> bool:
        return self.role in ("owner", "admin")

    @property
    def roles_to_give(self) -> list[Role]:
        return [role for role in reversed(Role) if not outranks(role, self.role)]

    def may(self, action: str, resource: str) -> bool:
        """What the role and grants say, expiry aside."""
        return decide(self.role, self.grants, resource, action).allowed

    def can_see(self, resource: str) -> bool:
        return self.may("read", resource) and (resource not in _SENSITIVE or self.may("manage", resource))

    def can_change(self, resource: str) -> bool:
        return not self.expired and self.may("manage", resource)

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
        """Nobody gives a role above their own, or acts on someone who holds one."""
        if outranks(role, self.role):
            raise Forbidden("role_above_own", f"The {role} role is above your own. Ask an owner.", field="role")


def tenant_expired() -> Forbidden:
    return Forbidden("tenant_expired", "This bench has expired and is read-only. The hub's operator can extend it.")
