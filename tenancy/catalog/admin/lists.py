from typing import Any

from django.contrib import admin
from django.db.models import F, Q, QuerySet
from django.utils.html import format_html
from django.utils.text import Truncator

from tenancy.branding.phrases import reworded
from tenancy.catalog.inheritance import names_from_above, visible_rows
from tenancy.catalog.models import CatalogEntry, Credential, Inheritable, Provider
from tenancy.sites import Menu, bench_site
from tenancy.sites.lists import Button, ListAdmin, row_link
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import badge, when
from tenancy.text.json import dumps
from tenancy.text.search import text_contains


def row_url(row: Inheritable, page: str) -> str:
    return bench_site.url(f"{page}_{row._meta.model_name}", row.name)


class InheritedRowsAdmin(ListAdmin):
    title = "Catalog"
    search_hint = "Search by name"
    ordering = ("name",)

    def rows(self, request: SiteRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = visible_rows(request.access, self.model, include_disabled=True)
        above = names_from_above(self.model, request.access.tenant_id)
        rows = rows.annotate(origin_name=F("tenant__name"), covers=Q(name__in=above))
        return rows.filter(text_contains(request.GET.get("q", ""), "name"))

    def buttons(self, request: SiteRequest) -> list[Button]:
        may = request.access.can_change(self.model.resource)
        return [Button(f"New {self.opts.verbose_name}", "new/", primary=True)] if may else []

    def get_list_display(self, request: SiteRequest) -> list[Any]:
        here, may_change = request.access.tenant_id, request.access.can_change(self.model.resource)

        def origin(row: Any) -> str:
            if row.tenant_id != here:
                return format_html("{} from {}", badge("Inherited", "indigo"), row.origin_name)
            if row.disabled:
                return badge("Hidden here" if row.covers and not row.is_complete else "Disabled here", "red")
            where = reworded("This bench" if row.inherit else "This bench only")
            return format_html("{} {}", badge("Override", "amber"), where) if row.covers else where

        def actions(row: Any) -> str:
            if row.covers and not row.is_complete:
                return row_link("Show again", row_url(row, "delete"))
            if row.tenant_id == here:
                return row_link("Edit", row_url(row, "show"))
            return row_link("Override here", row_url(row, "override"))

        return ["named", *self.list_display, origin, *[actions] * may_change]

    @admin.display(description="Name")
    def named(self, row: Inheritable) -> str:
        return format_html('<a class="wb-cell" href="{}"><strong>{}</strong></a>', row_url(row, "show"), row.name)


@admin.register(Provider, site=bench_site)
class ProviderAdmin(InheritedRowsAdmin):
    route = "providers/"
    menu = Menu("Catalog", "inventory_2", 150, section="Settings", tab="Providers")
    intro = "The outside services that your product calls. Child benches inherit them, and can override them."
    empty = "No providers yet. Add one here, and every bench under this one has it too."
    resource = Provider.resource
    list_display = ["address"]

    @admin.display(description="Base URL")
    def address(self, provider: Provider) -> str:
        return format_html("<code>{}</code>", Truncator(provider.base_url).chars(48)) if provider.base_url else ""


@admin.register(Credential, site=bench_site)
class CredentialAdmin(InheritedRowsAdmin):
    route = "credentials/"
    menu = Menu("Catalog", "inventory_2", 151, section="Settings", tab="Credentials")
    intro = "Keys to your providers. They are stored encrypted, and only your product's backend can open them."
    empty = "No credentials yet. Add one here, and every bench under this one can use it without seeing it."
    resource = Credential.resource
    list_display = ["provider", "expires"]

    def expires(self, credential: Credential) -> str:
        return badge("Expired", "red") if credential.expired else when(credential.expires_at)


@admin.register(CatalogEntry, site=bench_site)
class CatalogEntryAdmin(InheritedRowsAdmin):
    route = "catalog/"
    menu = Menu("Catalog", "inventory_2", 152, section="Settings", tab="Entries")
    intro = "What your product offers in this bench, such as models, tools or templates."
    empty = "No entries yet. Add one here, and every bench under this one has it too."
    resource = CatalogEntry.resource
    list_display = ["provider", "summary"]

    @admin.display(description="Data")
    def summary(self, entry: CatalogEntry) -> str:
        return format_html("<code>{}</code>", Truncator(dumps(entry.data).decode()).chars(36)) if entry.data else ""
