from collections.abc import Callable
from typing import Any

from django.db import transaction

from accesspolicy.actions.external_accounts import create_known_bench, set_external_id
from accesspolicy.actions.restructuring import delete_bench, move_bench
from accesspolicy.usage.actions.plans import on_plan
from accesspolicy.usage.presenters import CustomerData, customer_data, customers_data
from tenancy import directory
from tenancy.actions.tenants import update_tenant
from tenancy.authz.actors import Actor
from tenancy.db.compiled import Listing
from tenancy.db.rows import TenantRow
from tenancy.errors import Invalid
from tenancy.models.tenant import TenantQuerySet
from tenancy.presenters import tenant_data
from tenancy.rest.inputs import Body, Confirmation
from tenancy.rest.paging import Page, PageQuery, light_page
from tenancy.rest.views import HubView, Shortcut, TenantView, endpoint


class NewChildTenant(Body):
    name: str
    slug: str | None = None
    external_account_id: str | None = None


class NewTenant(NewChildTenant):
    parent_id: str | None = None


class TenantChanges(Body):
    name: str | None = None
    slug: str | None = None
    parent_id: str | None = None
    external_account_id: str | None = None


class TenantQuery(PageQuery):
    exact = ("externalAccountId", "plan")

    q: str = ""
    plan: str | None = None
    external_account_id: str | None = None


def _known_as(inner: Callable[..., TenantQuerySet], external_id: str, **arguments: Any) -> TenantQuerySet:
    return inner(**arguments).filter(external_account__external_id=external_id)


def _on_plan(unfiltered: Callable[..., TenantQuerySet], plan: str, **arguments: Any) -> TenantQuerySet:
    return on_plan(unfiltered(**arguments), plan)


def _create(actor: Actor, body: NewChildTenant, parent: str | None) -> CustomerData:
    bench = create_known_bench(actor, body.external_account_id, name=body.name, slug=body.slug, parent=parent)
    return customer_data(actor, bench)


class Tenants(HubView):
    within_reach = ("GET", "POST")
    shortcuts = {"GET": Shortcut.ON_THREAD}

    @endpoint()
    def get(self, query: TenantQuery) -> Page[CustomerData]:
        """List your benches; all of them for an operator or partner."""
        listing = directory.bench_listing(self.actor, query.q)
        if query.external_account_id is not None:
            known_as = {"inner": listing.build, "external_id": query.external_account_id}
            listing = Listing(_known_as, filtered=listing.filtered, **known_as, **listing.arguments)
        if query.plan is not None:
            listing = Listing(_on_plan, filtered=True, unfiltered=listing.build, plan=query.plan, **listing.arguments)
        benches = light_page(listing, TenantRow, query, tenant_data)
        return {"data": customers_data(self.actor, benches["data"]), "nextCursor": benches["nextCursor"]}

    @endpoint(status=201)
    def post(self, body: NewTenant) -> CustomerData:
        """Make a bench, under the root unless `parentId` says otherwise."""
        return _create(self.actor, body, body.parent_id)


class ChildTenants(HubView):
    within_reach = ("POST",)

    # Not a TenantView: the creation guard decides, and it admits some outsiders to the landing zone.
    @endpoint(status=201)
    def post(self, body: NewChildTenant) -> CustomerData:
        """Make a bench under this one."""
        return _create(self.actor, body, self.kwargs["tenant"])


class OneTenant(TenantView):
    @endpoint()
    def get(self) -> CustomerData:
        """Read a bench."""
        return customer_data(self.actor, self.access.tenant)

    @endpoint()
    @transaction.atomic
    def patch(self, body: TenantChanges, query: Confirmation) -> CustomerData:
        """Rename a bench, set its `externalAccountId`, or move it with its subtree.

        A move that changes where stored secrets are sent, or ends memberships of inherited groups, is refused with
        a warning until `confirm` is true.
        """
        tenant, identifying = self.access.tenant, "external_account_id" in body.model_fields_set
        if identifying and body.parent_id is not None:
            # A move takes the tree's lock, which comes between the id's and the bench's.
            raise Invalid("invalid", "Change externalAccountId and parentId in two requests.", field="parentId")
        if identifying:
            set_external_id(self.access, body.external_account_id)
        if body.name is not None or body.slug is not None or not (identifying or body.parent_id is not None):
            tenant = update_tenant(self.access, name=body.name, slug=body.slug)
        if body.parent_id is not None:
            tenant = move_bench(self.access, parent=body.parent_id, confirmed=query.confirm)
        return customer_data(self.actor, tenant)

    @endpoint()
    def delete(self) -> None:
        """Delete a bench that has no benches under it."""
        delete_bench(self.access)
