"""A tenant's usage, as its members and its partner see it."""

from collections import defaultdict
from datetime import datetime

from django.db.models import FloatField, Sum
from django.db.models.functions import Cast
from typing_extensions import TypedDict

from accesspolicy.usage.caps import cap_gauges
from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.chain import Chain, read_chain
from accesspolicy.usage.engine.counting import settle_due
from accesspolicy.usage.engine.gauges import Gauge, Totals, share_of
from accesspolicy.usage.engine.ledger import Ledger
from accesspolicy.usage.engine.limits import (
    BUILDS,
    CHILD_TENANTS,
    SEATS,
    TALLIED_PER_SHOWN,
    UNIT_MINUTES,
    WALL_SECONDS,
    Ceiling,
)
from accesspolicy.usage.engine.pools import running_under
from accesspolicy.usage.models import Lease, Tally
from accesspolicy.usage.quotas import count_benches, count_seats
from accesspolicy.usage.schema import PLATFORMS
from tenancy.authz.access import Access

_MEASURES = ("maxInstanceCount", "maxCpu", "maxMemoryMb")


class LimitData(TypedDict):
    limit: str
    used: int
    max: int
    tenantId: str


class CapsData(TypedDict):
    caps: list[LimitData]


class PeriodData(TypedDict):
    start: datetime
    end: datetime


class ShapeData(TypedDict):
    cpu: int | None
    memoryMb: int | None


class UsageData(TypedDict):
    period: PeriodData
    # Where several tenants on the chain set a limit, the one with the least room.
    limits: list[LimitData]
    # What this tenant's own subtree uses, limited or not, by the path that a limit would have. See `sees_totals`.
    used: dict[str, int]
    features: list[str]
    enabledPlatforms: list[str]
    largestShapes: dict[str, ShapeData]
    expiresAt: datetime | None
    suspended: bool


def sees_totals(access: Access) -> bool:
    """Customers share a parent as plain members, and must learn nothing of one another beyond the limits they share."""
    return access.is_owner_or_admin or access.actor.kind == "tenant" or not access.tenant.children.benches().exists()


def usage_of(access: Access) -> UsageData:
    tenant_id = access.tenant_id
    chain = read_chain(tenant_id)
    settle_due(Lease.objects.filter(pool=chain.pool) if chain.limited_ids else running_under(tenant_id))
    ledger = Ledger()
    totals, days = Totals.of({tenant_id, *chain.limited_ids}, ledger), clock.period(ledger.now)
    tightest: dict[str, Gauge] = {}
    for gauge in _gauges(chain, totals):
        if gauge.path not in tightest or gauge.room < tightest[gauge.path].room:
            tightest[gauge.path] = gauge
    running = {
        f"concurrencyLimits.{name}": share_of(Ceiling(name, 0, name, ()), totals.running[tenant_id])
        for name in _MEASURES
    }
    tallied = [UNIT_MINUTES, WALL_SECONDS, BUILDS, *sorted(totals.tallied[tenant_id])]
    platforms = [name for name in PLATFORMS if all(name in (link.limits.platforms or PLATFORMS) for link in chain)]
    return {
        "period": {"start": clock.moment(days.start * clock.DAY), "end": clock.moment(days.stop * clock.DAY)},
        "limits": [_limit_data(gauge) for gauge in tightest.values()],
        "used": running | {path: totals.used(tenant_id, path) for path in tallied} if sees_totals(access) else {},
        "features": chain.features,
        "enabledPlatforms": list(platforms),
        "largestShapes": {name: shape for name in platforms if (shape := _largest(chain, name))},
        "expiresAt": chain.expires_at,
        "suspended": chain.suspended is not None,
    }


def caps_of(access: Access) -> CapsData:
    """Apart from `usage_of`, since counting what a bench holds takes longer than reading its tallies."""
    gauges = cap_gauges(access.tenant_id) if access.is_owner_or_admin or access.actor.kind == "tenant" else []
    return {"caps": [_limit_data(gauge) for gauge in gauges]}


def _limit_data(gauge: Gauge) -> LimitData:
    return {"limit": gauge.path, "used": gauge.used, "max": gauge.max, "tenantId": gauge.link.id}


def _gauges(chain: Chain, totals: Totals) -> list[Gauge]:
    gauges = [totals.of_ceiling(link, ceiling) for link in chain for ceiling in link.limits.ceilings]
    gauges += totals.of_allowances(chain)
    for link in chain:
        if link.limits.seats is not None:
            gauges.append(Gauge(link, SEATS, link.limits.seats, count_seats(link.id)))
        if link.limits.child_tenants is not None:
            gauges.append(Gauge(link, CHILD_TENANTS, link.limits.child_tenants, count_benches(link.id)))
    return gauges


def _largest(chain: Chain, platform: str) -> ShapeData | None:
    shapes = [link.limits.largest[platform] for link in chain if platform in link.limits.largest]
    if not shapes:
        return None
    return {
        "cpu": min((shape.cpu for shape in shapes if shape.cpu), default=None),
        "memoryMb": min((shape.memory_mb for shape in shapes if shape.memory_mb), default=None),
    }


def daily_use(access: Access, days: range | None = None) -> dict[str, dict[int, float]]:
    """What the subtree was charged, by path and then by day. A lease is charged at midnight and at its end."""
    if not sees_totals(access):
        return {}
    tallies = Tally.objects.filter(tenant_id=access.tenant_id)
    if days is not None:
        tallies = tallies.filter(day__gte=days.start, day__lt=days.stop)
    use: defaultdict[str, dict[int, float]] = defaultdict(dict)
    totals = tallies.values_list("name", "day").annotate(total=Sum(Cast("amount", FloatField())))
    for path, day, total in totals.order_by("name", "day"):
        use[path][day] = total / TALLIED_PER_SHOWN.get(path, 1)
    return dict(use)
