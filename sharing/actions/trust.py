"""Trust between benches. Each side holds its own row, and it is mutual once both rows say `bilateral`."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from sharing.actions.shares import end_shares
from sharing.models import Direction, Share, Trust
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.gate import enter_locked
from tenancy.branding.sections import Section, require_feature
from tenancy.caps import Cap, require_under_cap
from tenancy.errors import Invalid, found
from tenancy.models import Tenant
from tenancy.text.cleaning import clean_choice


def connections(access: Access) -> QuerySet[Any]:
    """The bench's own rows, each with whether the other side has `offered`, and the offers that it has not answered."""
    access.require_see("federation")
    reverse = Trust.objects.filter(tenant=OuterRef("target"), target=OuterRef("tenant"))
    unanswered = Q(target_id=access.tenant_id, direction=Direction.BILATERAL, declined=False) & ~Exists(reverse)
    rows = Trust.objects.filter(Q(tenant_id=access.tenant_id) | unanswered).select_related("tenant", "target")
    return rows.annotate(offered=Exists(reverse.filter(direction=Direction.BILATERAL, declined=False)))


def own_trust(access: Access, target: str) -> Any:
    return found(
        connections(access).filter(tenant_id=access.tenant_id, target__in=Tenant.objects.named(target)).first()
    )


def shares_between(trust: Trust) -> QuerySet[Share]:
    return Share.objects.filter(
        Q(workbench__tenant__parent=trust.tenant_id, receiver_id=trust.target_id)
        | Q(workbench__tenant__parent=trust.target_id, receiver_id=trust.tenant_id)
    )


@transaction.atomic
def set_trust(
    access: Access, *, target: str, direction: str = Direction.BILATERAL, keep_shares: bool = False
) -> tuple[Any, bool]:
    """The row, and whether it is new. Stepping down from `bilateral` ends shares as withdrawing does."""
    access.require_change("federation", reducing=True)
    direction = clean_choice(direction, Direction.values, field="direction")
    named = Tenant.objects.benches().named(target.strip().lower()).exclude(id=access.tenant_id)
    access = enter_locked(access, *named.values_list("id", flat=True))
    bench = named.first()
    if bench is None:
        raise Invalid("unknown_tenant", "No other bench has that slug or id.", field="targetTenantId")
    trust = Trust.objects.filter(tenant_id=access.tenant_id, target=bench).first()
    before = trust.direction if trust else None
    access.require_change("federation", reducing=before == Direction.BILATERAL)
    if trust is None:
        require_feature(access, Section.CONNECTIONS)
        require_under_cap(access.tenant_id, Cap.CONNECTIONS)
    trust = trust or Trust(tenant_id=access.tenant_id, target=bench)
    trust.direction, trust.declined = direction, False
    trust.save()
    if direction == Direction.BILATERAL:
        Trust.objects.filter(tenant=bench, target_id=access.tenant_id).update(declined=False)
    audit.record_change(access, "trust.changed", trust, {"direction": before}, {"direction": direction})
    if before == Direction.BILATERAL != direction and not keep_shares:
        end_shares(access, shares_between(trust))
    return own_trust(access, bench.id), before is None


def offer_from(access: Access, other: str) -> Trust:
    """Their offer, if this bench has not accepted it."""
    access.require_see("federation")
    accepted = Trust.objects.filter(tenant_id=access.tenant_id, direction=Direction.BILATERAL).values("target_id")
    offers = Trust.objects.filter(target_id=access.tenant_id, direction=Direction.BILATERAL)
    return found(offers.filter(tenant__in=Tenant.objects.named(other)).exclude(tenant__in=accepted).first())


@transaction.atomic
def decline_trust(access: Access, other: str) -> Tenant:
    """Turns down an offer, and returns the bench that made it. Shares that were kept from before go on."""
    access = enter_locked(access, offer_from(access, other).tenant_id)
    access.require_change("federation", reducing=True)
    offer = offer_from(access, other)
    if not offer.declined:
        offer.declined = True
        offer.save(update_fields=["declined"])
        audit.record(access, "trust.declined", offer.tenant)
    return offer.tenant


@transaction.atomic
def withdraw_trust(access: Access, target: str, *, keep_shares: bool = False) -> None:
    access = enter_locked(access, own_trust(access, target).target_id)
    access.require_change("federation", reducing=True)
    trust = own_trust(access, target)
    audit.record(
        access, "trust.withdrawn", trust, before={"direction": trust.direction}, after={"keptShares": keep_shares}
    )
    if not keep_shares:
        end_shares(access, shares_between(trust))
    trust.delete()
