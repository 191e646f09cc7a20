"""A tenant's usage, as its members and its partner see it."""

from datetime import datetime
from functools import cache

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
    DEFAULT_CAPS,
    SEATS,
    UNIT_MINUTES,
    WALL_SECONDS,
    Ceiling,
)
from accesspolicy.usage.engine.pools import running_under
from accesspolicy.usage.models import Lease
from accesspolicy.usage.quotas import count_benches, count_seats
from accesspolicy.usage.schema import PLATFORMS
from tenancy.authz.access import Access
from tenancy.authz.gate import access_to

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
    """Customers share a parent as plain members, and must not learn how many they are, or what each uses."""
    return access.is_owner_or_admin or access.actor.kind == "tenant" or not access.tenant.children.benches().exists()


def usage_of(access: Access) -> UsageData:
    tenant_id = access.tenant_id
    chain = read_chain(tenant_id)
    settle_due(Lease.objects.filter(pool=chain.pool) if chain.limited_ids else running_under(tenant_id))
    ledger = Ledger()
    totals, days = Totals.of({tenant_id, *chain.limited_ids}, ledger), clock.period(ledger.now)
    running = {
        f"concurrencyLimits.{name}": share_of(Ceiling(name, 0, name, ()), totals.running[tenant_id])
        for name in _MEASURES
    }
    tallied = [UNIT_MINUTES, WALL_SECONDS, BUILDS, *sorted(totals.tallied[tenant_id])]
    platforms = [name for name in PLATFORMS if all(name in (link.limits.platforms or PLATFORMS) for link in chain)]
    return {
        "period": {"start": clock.moment(days.start * clock.DAY), "end": clock.moment(days.stop * clock.DAY)},
        "limits": _limits_shown(access, chain, _gauges(chain, totals)),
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
    return {"caps": _limits_shown(access, read_chain(access.tenant_id), gauges)}


def _limits_shown(access: Access, chain: Chain, gauges: list[Gauge]) -> list[LimitData]:
    """For each path, the limit with the least room among those that the caller may see."""

    @cache
    def sees_totals_of(tenant_id: str) -> bool:
        there = access if tenant_id == access.tenant_id else access_to(access.actor, tenant_id)
        return there is not None and sees_totals(there)

    tightest: dict[str, Gauge] = {}
    for gauge in gauges:
        of_whole_hub = gauge.path in DEFAULT_CAPS and gauge.link.id == chain.ids[-1]
        counts_customers = gauge.path in (SEATS, CHILD_TENANTS) or of_whole_hub
        if not counts_customers or access.actor.operator or sees_totals_of(gauge.link.id):
            tightest[gauge.path] = min(tightest.get(gauge.path, gauge), gauge, key=lambda each: each.room)
    return [_limit_data(gauge) for gauge in tightest.values()]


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
