"""The page that explains an invoice: one month's use by day, beside the plan and limits of that time."""

from collections import defaultdict
from datetime import date
from typing import Any, NamedTuple

from accesspolicy.usage.actions.policies import history_of
from accesspolicy.usage.admin.limits import in_words
from accesspolicy.usage.billing.daily import daily_csv, daily_report, days_between, parse_day, use_by_child
from accesspolicy.usage.document import Document
from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.limits import SEATS, UNIT_MINUTES, label
from accesspolicy.usage.presenters import author_of
from accesspolicy.usage.report import sees_totals
from tenancy.authz.access import Access
from tenancy.errors import Invalid
from tenancy.sites import Menu, bench_site
from tenancy.sites.downloads import DownloadPage
from tenancy.sites.pages import Page
from tenancy.sites.site import SiteRequest
from tenancy.text.downloads import Download

MONTHS_OFFERED = 25
MAX_CHANGES = 20
MAX_CHILDREN = 20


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


class Month(NamedTuple):
    days: range
    first: date
    last: date
    totals: dict[str, float]
    # Of each path that was used.
    labels: dict[str, str]
    chart: Chart | None


def month_in_view(access: Access, first: date | None, charted: str | None) -> Month:
    days = days_between(first, None)
    report = daily_report(access, days)
    use: defaultdict[str, dict[date, float]] = defaultdict(dict)
    for row in report["days"]:
        if row["used"]:
            use[row["name"]][row["day"]] = row["used"]
    chart = None
    if path := next((path for path in [charted, UNIT_MINUTES, *sorted(use)] if path in use), None):
        peak = max(use[path].values())
        amounts = [(day, use[path].get(day, 0)) for day in map(clock.date_of, days)]
        columns = [Column(day, amount, round(100 * amount / peak, 1)) for day, amount in amounts]
        chart = Chart(path, label(path), peak, columns)
    labels = {path: label(path) for path in sorted(use)}
    return Month(days, report["from"], report["to"], report["totals"], labels, chart)


def _recent_months() -> list[date]:
    months = [clock.period(clock.now())]
    while len(months) < MONTHS_OFFERED:
        months.append(clock.period((months[-1].start - 1) * clock.DAY))
    return [clock.date_of(month.start) for month in months]


class MonthPage(Page):
    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return sees_totals(request.access)

    def prepare(self) -> None:
        asked = self.request.GET.get("month")
        try:
            self.first = parse_day(f"{asked}-01") if asked else None
        except ValueError:
            raise Invalid("invalid", "Write a month such as 2030-01.") from None


@bench_site.page
class Months(MonthPage):
    route = "usage/months/"
    name = "usage_months"
    menu = Menu("Usage", "speed", 41, tab="By month")
    title = "Usage"
    template_name = "usage/month.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        access = self.access
        month = month_in_view(access, self.first, self.request.GET.get("chart"))
        start, end = (clock.moment(day * clock.DAY) for day in (month.days.start, month.days.stop))
        revisions = history_of(access).filter(created_at__lt=end).select_related("assignment__plan").order_by("-number")
        closing, changes = revisions.first(), list(revisions.filter(created_at__gte=start)[: MAX_CHANGES + 1])
        limits = Document(closing.entries).flat() if closing else {}
        children = use_by_child(access, month.days, month.chart.path) if month.chart and self.actor.operator else []
        return super().get_context_data(
            month=month,
            months=sorted({*_recent_months(), month.first}, reverse=True),
            over=month.days.stop <= clock.now() // clock.DAY,
            plan=closing and closing.assignment and closing.assignment.plan,
            seats=limits.get(SEATS),
            totals=[(label(path), used, limits.get(path)) for path, used in month.totals.items()],
            changes=[(each, author_of(access, each), in_words(each.changes)) for each in changes[:MAX_CHANGES]],
            more_changes=len(changes) > MAX_CHANGES,
            children=children[:MAX_CHILDREN],
            more_children=max(len(children) - MAX_CHILDREN, 0),
        )


@bench_site.page
class MonthExport(MonthPage, DownloadPage):
    route = "usage/months/export/"
    name = "usage_export"

    def download(self) -> Download:
        return daily_csv(self.access, days_between(self.first, None))
