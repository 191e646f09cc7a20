"""A bench's Usage page."""

from datetime import date, timedelta
from typing import Any, NamedTuple

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.chain import read_chain
from accesspolicy.usage.engine.limits import (
    CHILD_TENANTS,
    DEFAULT_CAPS,
    METER_PREFIX,
    TALLIED_PER_SHOWN,
    UNIT_MINUTES,
    label,
)
from accesspolicy.usage.report import LimitData, caps_of, daily_use, usage_of
from accesspolicy.usage.schema import PLATFORMS
from tenancy import directory
from tenancy.sites import Menu, bench_site
from tenancy.sites.pages import Page


class Bar(NamedTuple):
    label: str
    used: int
    max: int | None
    set_by: str = ""

    @property
    def color(self) -> str:
        if self.max is None or self.used * 100 < self.max * 80:
            return "indigo"
        return "amber" if self.used < self.max else "red"


class Column(NamedTuple):
    day: date
    amount: float
    # Of the chart's height, in per cent.
    height: float


class Chart(NamedTuple):
    path: str
    label: str
    peak: float
    columns: list[Column]


def _group(path: str) -> str:
    if path.startswith(("concurrencyLimits", "perPlatformLimits")):
        return "Running now"
    if path in DEFAULT_CAPS and path != CHILD_TENANTS:
        return "Stored"
    return "This month" if path.startswith(("usageLimits", METER_PREFIX)) else "People and benches"


def _chart(path: str, amounts: dict[int, float], days: range) -> Chart:
    peak = max(amounts.values())
    columns = [
        Column(clock.moment(day * clock.DAY).date(), amounts.get(day, 0), round(100 * amounts.get(day, 0) / peak, 1))
        for day in days
    ]
    return Chart(path, label(path), peak, columns)


@bench_site.page
class Usage(Page):
    route = "usage/"
    name = "usage"
    menu = Menu("Usage", "speed", 40, tab="Usage")
    title = "Usage"
    template_name = "usage/overview.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        usage, days = usage_of(self.access), clock.period(clock.now())
        charged, today = daily_use(self.access, days), clock.now() // clock.DAY
        for path in TALLIED_PER_SHOWN:
            # Today's share includes what running leases have not been charged yet.
            earlier = {day: amount for day, amount in charged.get(path, {}).items() if day != today}
            so_far = max(usage["used"].get(path, 0) - sum(earlier.values()), charged.get(path, {}).get(today, 0))
            charged[path] = {**earlier, today: so_far}
        use = {path: daily for path, daily in charged.items() if max(daily.values()) >= 1}
        shown = next((path for path in [self.request.GET.get("chart"), UNIT_MINUTES, *use] if path in use), None)
        return super().get_context_data(
            usage=usage,
            last_day=usage["period"]["end"] - timedelta(days=1),
            groups=self.groups(usage["limits"], usage["used"], caps_of(self.access)["caps"]),
            chart=shown and _chart(shown, use[shown], days),
            charts={path: label(path) for path in use},
            all_platforms=len(usage["enabledPlatforms"]) == len(PLATFORMS),
            suspended_here=read_chain(self.access.tenant_id).links[0].suspended,
        )

    def groups(self, limits: list[LimitData], used: dict[str, int], caps: list[LimitData]) -> dict[str, list[Bar]]:
        names = {self.access.tenant_id: "", **{bench.id: bench.name for bench in directory.ancestors(self.access)}}
        bars = {}
        for limit in [*limits, *caps]:
            set_by = names.get(limit["tenantId"], "a parent bench")
            bars[limit["limit"]] = Bar(label(limit["limit"]), limit["used"], limit["max"], set_by)
        bars |= {path: Bar(label(path), amount, None) for path, amount in used.items() if amount and path not in bars}
        groups: dict[str, list[Bar]] = {}
        for path, bar in bars.items():
            groups.setdefault(_group(path), []).append(bar)
        return groups
