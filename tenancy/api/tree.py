from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from tenancy import directory
from tenancy.actions.tenants import set_icon
from tenancy.models import Kind
from tenancy.presenters import TenantData, tenant_data
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, page, whole
from tenancy.rest.views import HubView, TenantView, endpoint
from tenancy.text.icons import PALETTE, Icon


class NewIcon(Body):
    monogram: str | None = None
    color: Annotated[str | None, Field(examples=list(PALETTE))] = None


class TenantIds(Body):
    tenant_ids: Annotated[list[str], Field(max_length=1000)]


class WorkbenchTenantIds(TypedDict):
    workbenchTenantIds: list[str]


class TenantIcon(TenantView):
    @endpoint()
    def get(self) -> Icon:
        """Read the icon."""
        return self.access.tenant.icon

    @endpoint()
    def put(self, body: NewIcon) -> Icon:
        """Set the icon.

        A part that is left out goes back to its default.
        """
        return set_icon(self.access, **dict(body)).icon


class Children(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[TenantData]:
        """List the benches directly under this one."""
        return page(directory.children(self.access), query, tenant_data)


class Descendants(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[TenantData]:
        """List all benches under this one."""
        return page(directory.descendants(self.access), query, tenant_data)


class Ancestors(TenantView):
    @endpoint()
    def get(self) -> Page[TenantData]:
        """List the benches above this one, nearest first."""
        return whole(map(tenant_data, directory.ancestors(self.access)))


class TenantKinds(HubView):
    @endpoint()
    def post(self, body: TenantIds) -> WorkbenchTenantIds:
        """Pick out those of your own tenants that are not benches."""
        rooms = directory.own_principals(self.actor).filter(tenant__in=body.tenant_ids).exclude(tenant__kind=Kind.BENCH)
        matches = set(rooms.values_list("tenant_id", flat=True))
        return {"workbenchTenantIds": [id_ for id_ in dict.fromkeys(body.tenant_ids) if id_ in matches]}
