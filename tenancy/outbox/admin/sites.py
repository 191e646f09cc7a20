"""The same pages serve the operator's webhooks, on the operator site, and a bench's own, on that bench's."""

from typing import Any

from tenancy.outbox.actions.webhooks import Manager
from tenancy.sites import bench_site, operator_site
from tenancy.sites.lists import ListAdmin
from tenancy.sites.pages import FormPage
from tenancy.sites.site import PageClass, SiteRequest


def manager(request: SiteRequest) -> Manager:
    return request.access if request.site is bench_site else request.actor


def on_both_sites(page: PageClass) -> PageClass:
    return bench_site.page(operator_site.page(page))


class OutboxPage(FormPage):
    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.site is not bench_site or request.access.is_owner

    @property
    def manager(self) -> Manager:
        return manager(self.request)


class OwnersList(ListAdmin):
    def has_view_permission(self, request: SiteRequest, obj: Any = None) -> bool:
        return request.access.is_owner
