"""What a bench's verified domains let its identity provider do with an address, by single sign-on or by SCIM.

Addresses are in normal form (`clean_address`).
"""

from django.db import transaction
from django.db.models import Q, QuerySet

from accesspolicy.joining.admission import admit_without_savepoint, membership_of
from accesspolicy.joining.policy import signup_verdict
from accesspolicy.sso.models import Domain
from tenancy.actions.accounts import NewAccount, any_claimed, evict_unproven_claims, insert_at_free_addresses
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.db import tree
from tenancy.db.compiled import fetch_instances
from tenancy.db.locks import lock_addresses
from tenancy.errors import Forbidden
from tenancy.models import Membership, Role, Status, User
from tenancy.models.membership import MembershipQuerySet


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def _verified(tenant_id: str, name: str) -> QuerySet[Domain]:
    return Domain.objects.filter(tenant_id=tenant_id, name=name, verified=True)


def verified_domain(tenant_id: str, address: str) -> Domain | None:
    """The bench's verified domain that the address is at. It may have lapsed."""
    return next(iter(fetch_instances(_verified, tenant_id=tenant_id, name=domain_of(address))), None)


def require_verified_domain(tenant_id: str, address: str) -> Domain:
    domain = verified_domain(tenant_id, address)
    if domain is None:
        raise Forbidden("domain_not_verified", f"{address} is not at one of this bench's verified domains.")
    return domain


def require_admits_new_people(domain: Domain) -> None:
    if domain.lapsed:
        raise Forbidden("domain_lapsed", f"The DNS record of {domain} is gone. An owner must verify the domain again.")


def may_make_account(domain: Domain, address: str) -> bool:
    """Anyone can own a domain, so proving one must not open a hub that is closed to its addresses."""
    return domain.vouched_for or signup_verdict(address).admits


def memberships_within(user: User, tenant_id: str) -> MembershipQuerySet:
    inside = Q(tenant_id=tenant_id) | Q(tenant__parent_id__in=tree.subtree_ids(tenant_id))
    return Membership.objects.filter(inside, user=user)


def belongs_outside(user: User, tenant_id: str) -> bool:
    """Whether they have a membership, in any status, that is not in this bench, under it, or in a room of those."""
    return Membership.objects.filter(user=user).exclude(id__in=memberships_within(user, tenant_id)).exists()


@transaction.atomic
def ensure_member(by: Access | Actor, tenant_id: str, address: str, *, name: str, via: str) -> tuple[Membership, bool]:
    """Finds or makes the account, and its membership in this bench alone. True if the account is new.

    Seats, suspensions and removals hold, and a refusal leaves nothing behind. Call it before locking the bench.
    """
    lock_addresses(address)
    domain = require_verified_domain(tenant_id, address)
    claimed = any_claimed([address])
    user = User.objects.known().filter(email=address).first() if claimed else None
    if user and (member := membership_of(user, tenant_id)) and member.status == Status.ACTIVE:
        return member, False
    require_admits_new_people(domain)
    is_new = user is None
    if user is None:
        if not may_make_account(domain, address):
            detail = f"This hub is closed to new accounts. Its operator can open it to {domain} by marking it verified."
            raise Forbidden("signup_closed", detail)
        actor, new = by.actor if isinstance(by, Access) else by, NewAccount(address, name, email_verified=True)
        if claimed:
            evict_unproven_claims(address)
        [user] = insert_at_free_addresses(actor, {address: new.cleaned()}, vouched_for=False, provisioned=True)
    return admit_without_savepoint(by, {user: Role.MEMBER}, tenant_id, via=via)[0], is_new
