"""A bench's Usage page."""

from typing import Any, NamedTuple

from accesspolicy.usage.actions.assignments import plan_of
from accesspolicy.usage.actions.policies import policies_of
from accesspolicy.usage.admin.limits import in_words
from accesspolicy.usage.admin.months import month_in_view
from accesspolicy.usage.engine.chain import read_chain
from accesspolicy.usage.engine.limits import (
    CHILD_TENANTS,
    DEFAULT_CAPS,
    METER_PREFIX,
    label,
)
from accesspolicy.usage.presenters import customer_data
from accesspolicy.usage.report import LimitData, caps_of, usage_of
from accesspolicy.usage.schema import PLATFORMS
from tenancy import directory
from tenancy.sites import Menu, bench_site
from tenancy.sites.pages import Page

_COMPUTE = ("concurrencyLimits.", "perPlatformLimits.", "usageLimits.")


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


def _group(path: str) -> str:
    if path.startswith(("concurrencyLimits", "perPlatformLimits")):
        return "Running now"
    if path in DEFAULT_CAPS and path != CHILD_TENANTS:
        return "Stored"
    return "This month" if path.startswith(("usageLimits", METER_PREFIX)) else "People and benches"


@bench_site.page
class Usage(Page):
    route = "usage/"
    name = "usage"
    menu = Menu("Usage", "speed", 40, tab="Usage")
    title = "Usage"
    template_name = "usage/overview.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        usage, on_plan = usage_of(self.access), plan_of(self.access)
        compute = any(each["limit"].startswith(_COMPUTE) for each in usage["limits"]) or any(
            amount for path, amount in usage["used"].items() if path.startswith(_COMPUTE)
        )
        own = policies_of(self.access).document.with_expiry(None)
        overrides = own.changes_from(on_plan.base) if on_plan else []
        all_platforms = len(usage["enabledPlatforms"]) == len(PLATFORMS)
        return super().get_context_data(
            usage=usage,
            groups=self.groups(usage["limits"], usage["used"], caps_of(self.access)["caps"]),
            month=month_in_view(self.access, None, self.request.GET.get("chart")) if usage["used"] else None,
            on_plan=on_plan,
            overrides=in_words(overrides) if overrides else "",
            account=customer_data(self.actor, self.access.tenant),
            shows_platforms=compute or not all_platforms,
            all_platforms=all_platforms,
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
