import contextlib
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.contrib import admin
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.html import format_html, format_html_join

from tenancy import audit
from tenancy.audit.csv import audit_csv
from tenancy.audit.details import Detail
from tenancy.audit.filters import SEARCHED_EVENTS, Filters, Search, kinds, search_horizon
from tenancy.audit.names import bench_names
from tenancy.audit.wording import describe_all
from tenancy.branding.words import swap_bench_word
from tenancy.errors import Invalid
from tenancy.models import AuditEvent
from tenancy.sites import Menu, bench_site, operator_site
from tenancy.sites.downloads import DownloadPage
from tenancy.sites.lists import Button, Choice, ListAdmin, PlainChangeList, two_lines
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import exactly, when
from tenancy.text.downloads import Download

DETAILS_IN_VIEW = 6

_SPAN = Choice("span", "Search in", [("all", "All events (slower)")], f"The latest {SEARCHED_EVENTS:,} events")
_NARROWING = ("q", "person", "kind", "from", "to", "actorId", "targetId")


def _zone(name: str) -> tzinfo:
    with contextlib.suppress(ValueError, OSError, ZoneInfoNotFoundError):
        return ZoneInfo(name)
    return UTC


def _midnight(asked: QueryDict, name: str, days_later: int = 0) -> datetime | None:
    """In the reader's zone, which the browser sends with the form."""
    if not asked.get(name):
        return None
    try:
        day = date.fromisoformat(asked[name]) + timedelta(days=days_later)  # type: ignore[arg-type]
        return datetime.combine(day, time(), _zone(asked.get("zone", ""))).astimezone(UTC)
    except (ValueError, OverflowError):
        raise Invalid("invalid", "Write a date such as 2030-01-31.", field=name) from None


class Asked:
    """What a request's query string wants of a log."""

    def __init__(self, request: SiteRequest, events: QuerySet[AuditEvent], tenant_id: str | None) -> None:
        self.given = given = request.GET
        filters = Filters(
            actor_id=given.get("actorId") or None,
            target_id=given.get("targetId") or None,
            since=_midnight(given, "from"),
            until=_midnight(given, "to", days_later=1),
        )
        words, person, kind = (given.get(name, "").strip()[:200] for name in ("q", "person", "kind"))
        self.events, self.search = (
            filters.apply(events),
            Search(tenant_id=tenant_id, words=words, person=person, kind=kind),
        )

    @cached_property
    def horizon(self) -> datetime | None:
        return search_horizon(self.events) if self.search.words else None

    def all(self) -> QuerySet[AuditEvent]:
        return self.search.apply(self.events)

    def latest(self, count: int) -> QuerySet[AuditEvent]:
        bounded = self.horizon and not self.given.get(_SPAN.parameter)
        return self.search.latest(self.events.filter(created_at__gte=self.horizon) if bounded else self.events, count)


def _asked_of_bench(request: SiteRequest) -> Asked:
    return Asked(request, audit.events_of(request.access), request.access.tenant_id)


def _asked_of_hub(request: SiteRequest) -> Asked:
    return Asked(request, audit.all_events(request.actor), None)


class DescribedChangeList(PlainChangeList):
    """Looks up the names for a whole page at once."""

    def get_results(self, request: Any) -> None:
        super().get_results(request)
        events = list(self.result_list)
        benches = bench_names({event.tenant_id for event in events} - {""}) if "where" in self.list_display else {}
        for event, description in zip(events, describe_all(events), strict=True):
            event.description, event.bench_name = description, benches.get(event.tenant_id)
            event.shown_ip = event.ip_shown(to_operator=request.actor.operator)


def _lines(details: list[Detail]) -> str:
    def values(detail: Detail) -> str:
        shown = (exactly(value) if isinstance(value, datetime) else value for value in detail.values)
        return format_html_join(" → ", "{}", zip(shown))

    return format_html_join("", "<span>{}: {}</span>", ((detail.label, values(detail)) for detail in details))


class AuditAdmin(ListAdmin):
    route = "audit/"
    title = "Audit log"
    empty = "Changes will be recorded here as they happen."
    change_list_template = "site/audit_log.html"
    list_display = ["event", "by", "time"]
    search_hint = "Search for words or names"

    def ask(self, request: SiteRequest) -> Asked:
        raise NotImplementedError

    def buttons(self, request: SiteRequest) -> list[Button]:
        narrowed = any(map(request.GET.get, _NARROWING))
        return [Button("Export CSV", f"export/?{request.GET.urlencode()}" if narrowed else "export/")]

    def get_changelist(self, request: SiteRequest, **kwargs: Any) -> type[PlainChangeList]:
        return DescribedChangeList

    def get_choices(self, request: Any) -> list[Choice]:
        labels = [(kind, swap_bench_word(label)) for kind, label in kinds().items()]
        return [Choice("kind", "Kind", labels, "Any kind"), *([_SPAN] if request.asked.horizon else [])]

    def rows(self, request: Any) -> QuerySet[AuditEvent]:
        if not hasattr(request, "audit_rows"):
            number = request.GET.get("p", "")
            pages = int(number[:9]) if number.isdecimal() else 1
            request.audit_rows = request.asked.latest(pages * self.list_per_page + 1).defer("search_text")
        return request.audit_rows  # type: ignore[no-any-return]

    def changelist_view(self, request: Any, extra_context: dict[str, Any] | None = None) -> Any:
        request.asked = self.ask(request)
        return super().changelist_view(request, {"narrowed": any(map(request.GET.get, _NARROWING))})

    @admin.display(description="What happened")
    def event(self, event: Any) -> str:
        sentence, details = event.description
        if event.target_label not in f"{sentence} {event.actor_label}" and "@" in event.target_label:
            # Two people can have one name.
            details = [Detail("Address", [event.target_label]), *details]
        facts = _lines(details[:DETAILS_IN_VIEW])
        if more := details[DETAILS_IN_VIEW:]:
            facts = format_html("{}<details><summary>{} more</summary>{}</details>", facts, len(more), _lines(more))
        return format_html('<div class="wb-event">{}<div class="wb-facts">{}</div></div>', sentence, facts)

    def by(self, event: Any) -> str:
        if event.from_product:
            how = "reported by the product"
        elif event.via_id:
            how = f"via partner “{event.via_label}”"
        elif event.actor_kind in ("user", "system", "visitor"):
            how = "as operator" if event.as_operator else ""
        else:
            how = swap_bench_word(event.actor_kind)
        return two_lines(event.actor_label, " · ".join(filter(None, [how, event.shown_ip])))

    @admin.display(description="When")
    def time(self, event: AuditEvent) -> str:
        return when(event.created_at)


@admin.register(AuditEvent, site=bench_site)
class BenchAuditAdmin(AuditAdmin):
    menu = Menu("Audit log", "history", 190, section="Settings")
    intro = "Every change in this bench: who made it, and what it was before."
    resource = "audit"

    def ask(self, request: SiteRequest) -> Asked:
        return _asked_of_bench(request)


@admin.register(AuditEvent, site=operator_site)
class HubAuditAdmin(AuditAdmin):
    menu = Menu("Audit log", "history", 90)
    intro = "Every change and sign-in on this hub."
    list_display = ["event", "where", "by", "time"]

    def ask(self, request: SiteRequest) -> Asked:
        return _asked_of_hub(request)

    def where(self, event: Any) -> str:
        return event.bench_name or swap_bench_word("A deleted bench" if event.tenant_id else "The hub")


@bench_site.page
class ExportBenchAudit(DownloadPage):
    route = "audit/export/"
    name = "export_audit"
    shows = "audit"

    def download(self) -> Download:
        return audit_csv(self.access.tenant.slug, _asked_of_bench(self.request).all(), self.actor)


@operator_site.page
class ExportHubAudit(DownloadPage):
    route = "audit/export/"
    name = "export_audit"

    def download(self) -> Download:
        return audit_csv("hub", _asked_of_hub(self.request).all(), self.actor)
