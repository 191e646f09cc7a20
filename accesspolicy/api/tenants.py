from collections.abc import Callable
from typing import Any

from django.db import transaction

from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.restructuring import delete_bench, move_bench
from tenancy import directory
from tenancy.actions.tenants import update_tenant
from tenancy.db.compiled import Listing
from tenancy.db.rows import TenantRow
from tenancy.models.tenant import TenantQuerySet
from tenancy.presenters import TenantData, tenant_data
from tenancy.rest.inputs import Body, Confirmation
from tenancy.rest.paging import Page, PageQuery, light_page
from tenancy.rest.views import HubView, Shortcut, TenantView, endpoint


class NewChildTenant(Body):
    name: str
    slug: str | None = None


class NewTenant(NewChildTenant):
    parent_id: str | None = None


class TenantChanges(Body):
    name: str | None = None
    slug: str | None = None
    parent_id: str | None = None


class TenantQuery(PageQuery):
    exact = ("externalAccountId",)

    q: str = ""
    external_account_id: str | None = None


def _known_as(inner: Callable[..., TenantQuerySet], external_id: str, **arguments: Any) -> TenantQuerySet:
    return inner(**arguments).filter(external_account__external_id=external_id)


class Tenants(HubView):
    within_reach = ("GET", "POST")
    shortcuts = {"GET": Shortcut.ON_THREAD}

    @endpoint()
    def get(self, query: TenantQuery) -> Page[TenantData]:
        """List your benches; all of them for an operator or partner."""
        listing = directory.bench_listing(self.actor, query.q)
        if query.external_account_id is not None:
            known_as = {"inner": listing.build, "external_id": query.external_account_id}
            listing = Listing(_known_as, filtered=listing.filtered, **known_as, **listing.arguments)
        return light_page(listing, TenantRow, query, tenant_data)

    @endpoint(status=201)
    def post(self, body: NewTenant) -> TenantData:
        """Make a bench, under the root unless `parentId` says otherwise."""
        return tenant_data(create_bench(self.actor, name=body.name, slug=body.slug, parent=body.parent_id))


class ChildTenants(HubView):
    within_reach = ("POST",)

    # Not a TenantView: the creation guard decides, and it admits some outsiders to the landing zone.
    @endpoint(status=201)
    def post(self, body: NewChildTenant) -> TenantData:
        """Make a bench under this one."""
        return tenant_data(create_bench(self.actor, name=body.name, slug=body.slug, parent=self.kwargs["tenant"]))


class OneTenant(TenantView):
    @endpoint()
    def get(self) -> TenantData:
        """Read a bench."""
        return tenant_data(self.access.tenant)

    @endpoint()
    @transaction.atomic
    def patch(self, body: TenantChanges, query: Confirmation) -> TenantData:
        """Rename a bench, or move it with its subtree.

        A move that changes where stored secrets are sent, or ends memberships of inherited groups, is refused with
        a warning until `confirm` is true.
        """
        if body.parent_id is None or body.name is not None or body.slug is not None:
            tenant = update_tenant(self.access, name=body.name, slug=body.slug)
        if body.parent_id is not None:
            tenant = move_bench(self.access, parent=body.parent_id, confirmed=query.confirm)
        return tenant_data(tenant)

    @endpoint()
    def delete(self) -> None:
        """Delete a bench that has no benches under it."""
        delete_bench(self.access)
