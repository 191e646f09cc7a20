"""Requires single sign-on of a bench's own people. The gate enforces it."""

from allauth.mfa.models import Authenticator
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from typing_extensions import TypedDict

from accesspolicy.sso.connections import active_connections
from accesspolicy.sso.models import Domain, FormerAddress
from accesspolicy.sso.owners import enter_to_change, require_customers_owner
from accesspolicy.sso.people import domain_of, memberships_within
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import acting_as
from tenancy.errors import Conflict, Invalid
from tenancy.models import Membership, Role, Tenant, User
from tenancy.models.membership import MembershipQuerySet

MAX_SESSION_HOURS = 24 * 365


class RequirementData(TypedDict):
    required: bool
    maxSessionHours: int | None
    countProviderMfa: bool


def _described(bench: Tenant) -> RequirementData:
    return {
        "required": bench.requires_sso,
        "maxSessionHours": bench.sso_session_hours,
        "countProviderMfa": bench.counts_provider_mfa,
    }


def read_requirement(access: Access) -> RequirementData:
    require_customers_owner(access)
    return _described(access.tenant)


def owners_with_a_way_in() -> MembershipQuerySet:
    """Those who have a password and a second factor, and so can mend a connection that has broken."""
    factors = Authenticator.objects.exclude(type=Authenticator.Type.RECOVERY_CODES)
    owners = Membership.objects.active().filter(role=Role.OWNER, user__in=factors.values("user"))
    return owners.exclude(user__password__startswith=UNUSABLE_PASSWORD_PREFIX)


@transaction.atomic
def set_requirement(
    access: Access, *, required: bool, max_session_hours: int | None = None, count_provider_mfa: bool = False
) -> RequirementData:
    access = enter_to_change(access, reducing=required and not count_provider_mfa)
    bench, exempt = access.tenant, {}
    if max_session_hours is not None and not 1 <= max_session_hours <= MAX_SESSION_HOURS:
        raise Invalid("invalid_hours", f"Choose from 1 to {MAX_SESSION_HOURS:,} hours.", field="maxSessionHours")
    if required and not bench.requires_sso:
        if not active_connections(bench.id).exists():
            raise Conflict("no_active_connection", "First connect a provider, and test it.")
        owners = list(owners_with_a_way_in().filter(tenant=bench).values_list("user__email", flat=True)[:50])
        if not owners:
            detail = "An owner needs a password and two-step verification first, to get in if the provider fails."
            raise Conflict("no_fallback_owner", detail)
        exempt = {"ownersWhoMayBypass": owners}
    before = _described(bench)
    bench.requires_sso, bench.sso_session_hours = required, max_session_hours
    bench.counts_provider_mfa = count_provider_mfa
    bench.save(update_fields=["requires_sso", "sso_session_hours", "counts_provider_mfa"])
    if (after := _described(bench)) != before:
        audit.record(access, "sso.requirement_changed", bench, before=before, after={**after, **exempt})
    return after


def keep_bound(user: User, old_address: str) -> None:
    """Call when an account's address changes, so that a personal address is no way out of the requirement."""
    domain = Domain.objects.filter(name=domain_of(old_address), verified=True).first()
    if domain and memberships_within(user, domain.tenant_id).exists():
        FormerAddress.objects.get_or_create(domain=domain, user=user)


@transaction.atomic
def log_bypass(user: User) -> None:
    """Call when a session has shown a password, which takes an owner with a second factor past the requirement."""
    owned = owners_with_a_way_in().filter(user=user, tenant__requires_sso=True)
    held = Domain.objects.filter(verified=True)
    former = FormerAddress.objects.filter(user=user).values("domain")
    binding = held.filter(name=domain_of(user.email)) | held.filter(id__in=former)
    for owner in owned.filter(tenant__in=binding.values("tenant")):
        audit.record(acting_as(user), "sso.bypassed", owner, tenant_id=owner.tenant_id)
