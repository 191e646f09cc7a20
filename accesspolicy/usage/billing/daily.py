"""What a bench's subtree used on each day. Tallies are kept for as long as the bench is."""

from collections import Counter
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from typing_extensions import TypedDict

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.counting import settle_due
from accesspolicy.usage.engine.gauges import HALF, SUM_IN_HALVES
from accesspolicy.usage.engine.limits import TALLIED_PER_SHOWN, UNIT_MINUTES, WALL_SECONDS, Machine
from accesspolicy.usage.engine.pools import running_under
from accesspolicy.usage.protojson import MAX_INT64
from accesspolicy.usage.report import sees_totals
from tenancy.authz.access import Access
from tenancy.db.sql import fetch_prepared
from tenancy.errors import Forbidden, Invalid
from tenancy.text.downloads import Download, csv_download

MAX_DAYS = 800
FIRST_YEAR, LAST_YEAR = 2000, 2999
_DECIMALS = 6

# One statement, so that a lease which ends meanwhile counts once.
_CHARGED_AND_RUNNING = f"""
SELECT day, name, NULL, NULL, {SUM_IN_HALVES} FROM usage_tally
WHERE tenant_id = %s AND day >= %s AND day < %s GROUP BY day, name
UNION ALL
SELECT NULL, platform, cpu, memory_mb, sum(leases), sum(charged_until) FROM usage_running
WHERE tenant_id = %s AND leases > 0 GROUP BY platform, cpu, memory_mb"""
_BY_CHILD = f"""
SELECT t.name, t.slug, {SUM_IN_HALVES} FROM tenancy_tenant t JOIN usage_tally u ON u.tenant_id = t.id
WHERE t.parent_id = %s AND t.kind = 'bench' AND u.day >= %s AND u.day < %s AND u.name = %s GROUP BY t.name, t.slug"""


class DayUseData(TypedDict):
    day: date
    # The path that a limit on it would have.
    name: str
    used: int | float


DailyUseData = TypedDict(
    "DailyUseData", {"from": date, "to": date, "totals": dict[str, int | float], "days": list[DayUseData]}
)


class ChildUse(NamedTuple):
    name: str
    slug: str
    used: int | float


def parse_day(text: str) -> date:
    with suppress(ValueError):
        if FIRST_YEAR <= (day := date.fromisoformat(text)).year <= LAST_YEAR:
            return day
    raise ValueError("write a date such as 2030-01-31")


def month_of(day: date) -> range:
    return clock.period(clock.day_of(day) * clock.DAY)


def days_between(first: date | None, last: date | None) -> range:
    """Both included. An end that is left out is that of the other's month, or of this one."""
    month = month_of(first or last or clock.moment(clock.now()).date())
    days = range(clock.day_of(first) if first else month.start, clock.day_of(last) + 1 if last else month.stop)
    if not days:
        raise Invalid("invalid", "The last day comes before the first.", field="to")
    if len(days) > MAX_DAYS:
        raise Invalid("invalid", f"Ask for at most {MAX_DAYS} days at a time.", field="to")
    return days


def _shown(name: str, tallied: int) -> int | float:
    if name in TALLIED_PER_SHOWN:
        return round(tallied / TALLIED_PER_SHOWN[name], _DECIMALS)
    return min(tallied, MAX_INT64)


def daily_report(access: Access, days: range) -> DailyUseData:
    """Only days with use are listed. Today includes the time of leases that still run."""
    if not sees_totals(access):
        raise Forbidden("forbidden", "Only this bench's owners and admins can see what the benches under it use.")
    tenant_id, now = access.tenant_id, clock.now()
    settle_due(running_under(tenant_id))
    tallied: Counter[tuple[int, str]] = Counter()
    today, rows = now // clock.DAY, fetch_prepared(_CHARGED_AND_RUNNING, [tenant_id, days.start, days.stop, tenant_id])
    for day, name, cpu, memory_mb, first, second in rows:
        if day is not None:
            tallied[day, name] += int(first) * HALF + int(second)
        elif today in days:
            time = max(int(first) * now - int(second), 0)
            tallied[today, WALL_SECONDS] += time
            tallied[today, UNIT_MINUTES] += time * Machine(name, cpu, memory_mb).units
    totals: Counter[str] = Counter()
    listed: list[DayUseData] = []
    for (day, name), amount in sorted((+tallied).items()):
        totals[name] += amount
        listed.append({"day": clock.date_of(day), "name": name, "used": _shown(name, amount)})
    return {
        "from": clock.date_of(days[0]),
        "to": clock.date_of(days[-1]),
        "totals": {name: _shown(name, amount) for name, amount in sorted(totals.items())},
        "days": listed,
    }


def daily_csv(access: Access, days: range) -> Download:
    report = daily_report(access, days)
    filename = f"{access.tenant.slug}-usage-{report['from']}-to-{report['to']}.csv"
    return csv_download(filename, ["day", "name", "used"], (row.values() for row in report["days"]))


def use_by_child(access: Access, days: range, name: str) -> list[ChildUse]:
    """The largest first. For operators, since a bench that was moved here brings what it used elsewhere."""
    access.actor.require_operator()
    rows = fetch_prepared(_BY_CHILD, [access.tenant_id, days.start, days.stop, name])
    children = [ChildUse(child, slug, _shown(name, int(high) * HALF + int(low))) for child, slug, high, low in rows]
    return sorted(children, key=lambda child: (-child.used, child.slug))
