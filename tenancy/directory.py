"""Which tenants and members an actor may see."""

from django.db.models import Q

from tenancy import tree
from tenancy.access import Access
from tenancy.actors import Actor
from tenancy.addresses import normal_address
from tenancy.errors import Invalid, found
from tenancy.models import Membership, Status, Tenant
from tenancy.models.membership import MembershipQuerySet
from tenancy.models.tenant import TenantQuerySet


def own_memberships(actor: Actor) -> MembershipQuerySet:
    active = Membership.objects.active()
    return active.filter(id=actor.id) if actor.kind == "agent" else active.filter(user_id=actor.id)


def own_tenants(actor: Actor) -> TenantQuerySet:
    return Tenant.objects.filter(id__in=own_memberships(actor).values("tenant_id"))


def visible_benches(actor: Actor, search: str = "") -> TenantQuerySet:
    return matching(Tenant.objects.benches() if actor.operator else own_tenants(actor).benches(), search)


def matching(tenants: TenantQuerySet, search: str) -> TenantQuerySet:
    return tenants.filter(Q(name__icontains=search) | Q(slug__icontains=search)) if search else tenants


def _listed(access: Access, tenants: TenantQuerySet) -> TenantQuerySet:
    # Customers share the root as plain members, and must not see one another.
    return tenants if access.is_owner_or_admin else tenants & own_tenants(access.actor)


def children(access: Access, parent_id: str | None = None) -> TenantQuerySet:
    """The benches directly under the tenant, or under one of its descendants."""
    if parent_id is not None:
        found(next((tenant for tenant in tree.chain(parent_id) if tenant.id == access.tenant_id), None))
    return _listed(access, Tenant.objects.benches().filter(parent_id=parent_id or access.tenant_id))


def descendants(access: Access) -> TenantQuerySet:
    if access.is_root:
        return _listed(access, Tenant.objects.benches().exclude(id=access.tenant_id))
    return _listed(access, tree.descendants(access.tenant_id))


def ancestors(access: Access) -> list[Tenant]:
    """Nearest first."""
    above = tree.chain(access.tenant_id)[1:]
    listed = set(_listed(access, Tenant.objects.filter(id__in=[tenant.id for tenant in above])))
    return [tenant for tenant in above if tenant in listed]


def sees_addresses(access: Access) -> bool:
    return access.may("manage", "members")


def visible_address(access: Access, member: Membership) -> str | None:
    if member.user is not None and (member.id == access.principal_id or sees_addresses(access)):
        return member.user.email
    return None


def member_label(access: Access, member: Membership) -> str:
    return member.name or visible_address(access, member) or str(member)


def members(
    access: Access, *, search: str = "", role: str | None = None, status: str | None = None
) -> MembershipQuerySet:
    """Removed members are listed only when asked for by status."""
    access.require_see("members")
    rows = Membership.objects.filter(tenant_id=access.tenant_id).select_related("user")
    rows = rows.filter(status=status) if status else rows.exclude(status=Status.REMOVED)
    if role:
        rows = rows.filter(role=role)
    if search:
        by_address = Q(user__email__icontains=search)
        if not sees_addresses(access):
            by_address &= Q(id=access.principal_id)
        rows = rows.filter(by_address | Q(user__name__icontains=search) | Q(agent_name__icontains=search))
    return rows


def member(access: Access, principal_id: str) -> Membership:
    if principal_id != access.principal_id:
        access.require_see("members")
    return found(Membership.objects.filter(tenant_id=access.tenant_id, id=principal_id).select_related("user").first())


def member_named(access: Access, reference: str, *, field: str = "member") -> Membership:
    """The member with this id, address or name, for forms and commands."""
    reference = reference.strip()
    by_address = Q(user__email=normal_address(reference) or "")
    if not sees_addresses(access):
        by_address &= Q(id=access.principal_id)
    rows = members(access)
    # Anyone can take someone else's address as their name, so a name counts only when it is no address.
    by_name = Q(user__name=reference) | Q(user=None, agent_name=reference)
    matches = list(rows.filter(by_address if "@" in reference else Q(id=reference))[:1])
    if not matches and "@" not in reference and reference:
        matches = list(rows.filter(by_name)[:2])
    if len(matches) != 1:
        problem = "Several members have that name. Use an address or id." if matches else "No member here matches that."
        raise Invalid("unknown_member", problem, field=field)
    return matches[0]
