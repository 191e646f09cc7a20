import re
from datetime import datetime
from typing import Any

from django.contrib import admin
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils.html import format_html, format_html_join
from django.utils.text import camel_case_to_spaces

from tenancy import audit
from tenancy.audit.csv import bench_audit_csv, hub_audit_csv
from tenancy.branding.words import swap_bench_word
from tenancy.models import AuditEvent, Tenant
from tenancy.sites import Menu, bench_site, operator_site
from tenancy.sites.downloads import DownloadPage
from tenancy.sites.lists import Button, Choice, ListAdmin, two_lines
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import when
from tenancy.text.downloads import Download

SEARCHED_EVENTS = 25_000

_SPAN = Choice("span", "Search in", [("all", "All events (slower)")], f"The latest {SEARCHED_EVENTS:,} events")
_TIME = re.compile(r"^(\d{4}-\d\d-\d\d)T(\d\d:\d\d)\S*Z$")


def _is_worth_showing(key: str) -> bool:
    # Raw ids mean nothing to a reader; the API has them.
    return key not in ("id", "createdAt") and not key.endswith("Id")


def _in_words(value: Any) -> str:
    if isinstance(value, list):
        value = ", ".join(map(_in_words, value))
    elif isinstance(value, dict):
        value = " ".join(map(_in_words, value.values()))
    elif isinstance(value, bool):
        value = "yes" if value else "no"
    text = "none" if value in (None, "") else _TIME.sub(r"\1 \2 UTC", str(value))
    return text if len(text) <= 80 else f"{text[:79]}…"


class AuditAdmin(ListAdmin):
    route = "audit/"
    title = "Audit log"
    empty = "Changes will be recorded here as they happen."
    list_display = ["event", "by", "details", "time"]
    search_hint = "Search by person, event or target"

    def buttons(self, request: SiteRequest) -> list[Button]:
        return [Button("Export CSV", "export/")]

    def events(self, request: SiteRequest) -> QuerySet[AuditEvent]:
        raise NotImplementedError

    def horizon(self, request: SiteRequest) -> datetime | None:
        """Where a search stops unless told to go on. No index helps it, so it reads every event that it covers."""
        if not request.GET.get("q", "").strip():
            return None
        times = self.events(request).order_by("-created_at").values_list("created_at", flat=True)
        return times[SEARCHED_EVENTS : SEARCHED_EVENTS + 1].first()

    def rows(self, request: SiteRequest) -> QuerySet[AuditEvent]:
        events, text = self.events(request), request.GET.get("q", "").strip()
        if not request.GET.get(_SPAN.parameter) and (horizon := self.horizon(request)):
            events = events.filter(created_at__gte=horizon)
        matches = Q(action__icontains=text) | Q(actor_label__icontains=text) | Q(target_label__icontains=text)
        matches |= Q(via_label__icontains=text)
        return events.filter(matches) if text else events

    def changelist_view(self, request: SiteRequest, extra_context: dict[str, Any] | None = None) -> Any:
        choices = [(_SPAN, request.GET.get(_SPAN.parameter))] if self.horizon(request) else []
        return super().changelist_view(request, {"choices": choices})

    def event(self, event: AuditEvent) -> str:
        return two_lines(swap_bench_word(event.summary), event.target_label)

    def by(self, event: AuditEvent) -> str:
        if event.via_id:
            return two_lines(event.actor_label, f"via partner “{event.via_label}”")
        role = "as operator" if event.as_operator else ""
        kind = role if event.actor_kind in ("user", "system") else swap_bench_word(event.actor_kind)
        return two_lines(event.actor_label, kind)

    def details(self, event: AuditEvent) -> str:
        before, after = event.before or {}, event.after or {}
        lines = [
            (camel_case_to_spaces(key), " → ".join(_in_words(side[key]) for side in (before, after) if key in side))
            for key in filter(_is_worth_showing, {**before, **after})
            if before.get(key) is not None or after.get(key) is not None
        ]
        return format_html('<small class="wb-facts">{}</small>', format_html_join("", "<span>{}: {}</span>", lines))

    @admin.display(description="When")
    def time(self, event: AuditEvent) -> str:
        return when(event.created_at)


@admin.register(AuditEvent, site=bench_site)
class BenchAuditAdmin(AuditAdmin):
    menu = Menu("Audit log", "history", 190, section="Settings")
    intro = "Every change in this bench: who made it, and what it was before."
    resource = "audit"

    def events(self, request: SiteRequest) -> QuerySet[AuditEvent]:
        return audit.events_of(request.access)


@admin.register(AuditEvent, site=operator_site)
class HubAuditAdmin(AuditAdmin):
    menu = Menu("Audit log", "history", 90)
    intro = "Every change on this hub."
    list_display = ["event", "where", "by", "details", "time"]

    def events(self, request: SiteRequest) -> QuerySet[AuditEvent]:
        name = Subquery(Tenant.objects.filter(id=OuterRef("tenant_id")).values("name"))
        return audit.all_events(request.actor).annotate(tenant_name=name)

    def where(self, event: Any) -> str:
        return event.tenant_name or ("A deleted bench" if event.tenant_id else "The hub")


@bench_site.page
class ExportBenchAudit(DownloadPage):
    route = "audit/export/"
    name = "export_audit"
    shows = "audit"

    def download(self) -> Download:
        return bench_audit_csv(self.access)


@operator_site.page
class ExportHubAudit(DownloadPage):
    route = "audit/export/"
    name = "export_audit"

    def download(self) -> Download:
        return hub_audit_csv(self.actor)
