from typing import Any, ClassVar, Generic, TypeVar, cast

from pydantic import BaseModel
from typing_extensions import TypedDict

from tenancy.catalog import actions
from tenancy.catalog.inheritance import visible_row, visible_rows
from tenancy.catalog.models import CatalogEntry, Credential, Inheritable, Provider
from tenancy.catalog.presenters import CatalogEntryData, CredentialData, ProviderData, row_data
from tenancy.catalog.resolving import resolve_credential
from tenancy.presenters import Origin, origin
from tenancy.rest.inputs import Body, Confirmation, Query, Time
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import TenantView, endpoint

Data = TypeVar("Data")


class RowQuery(Query):
    include_disabled: bool = False


class RowsQuery(RowQuery, PageQuery):
    pass


class RowChange(Body):
    disabled: bool = False
    inherit: bool = True


class ProviderChange(RowChange):
    base_url: str | None = None
    config: dict[str, Any] | None = None


class CredentialChange(RowChange):
    provider: str | None = None
    secret: str | None = None
    expires_at: Time | None = None


class CatalogEntryChange(RowChange):
    provider: str | None = None
    data: dict[str, Any] | None = None


class NewProvider(ProviderChange):
    name: str


class NewCredential(CredentialChange):
    name: str


class NewCatalogEntry(CatalogEntryChange):
    name: str


class ResolvedCredential(TypedDict):
    secret: str
    origin: Origin
    provider: ProviderData | None


class RowsView(TenantView, Generic[Data]):
    """The three kinds behave alike, and differ in the types that the API reference shows."""

    model: ClassVar[type[Inheritable]]

    def present(self, row: Inheritable) -> Data:
        return cast(Data, row_data(row, self.access.tenant_id))

    def listed(self, query: RowsQuery) -> Page[Data]:
        return page(visible_rows(self.access, self.model, include_disabled=query.include_disabled), query, self.present)

    def shown(self, name: str, query: RowQuery) -> Data:
        return self.present(visible_row(self.access, self.model, name, include_disabled=query.include_disabled))

    def created(self, body: BaseModel) -> Data:
        return self.present(actions.create_row(self.access, self.model, **body.model_dump(exclude_unset=True)))

    def changed(self, name: str, body: BaseModel, *, confirmed: bool = False) -> Data:
        values = body.model_dump(exclude_unset=True)
        return self.present(actions.update_row(self.access, self.model, name, confirmed=confirmed, **values))


class Providers(RowsView[ProviderData]):
    model = Provider

    @endpoint()
    def get(self, query: RowsQuery) -> Page[ProviderData]:
        """List providers, inherited ones too."""
        return self.listed(query)

    @endpoint(status=201)
    def post(self, body: NewProvider) -> ProviderData:
        """Add a provider, or override or disable an inherited one."""
        return self.created(body)


class OneProvider(RowsView[ProviderData]):
    model = Provider

    @endpoint()
    def get(self, name: str, query: RowQuery) -> ProviderData:
        """Get the provider that is in force under a name."""
        return self.shown(name, query)

    @endpoint()
    def patch(self, name: str, body: ProviderChange, query: Confirmation) -> ProviderData:
        """Change one of the bench's own providers."""
        return self.changed(name, body, confirmed=query.confirm)

    @endpoint()
    def delete(self, name: str, query: Confirmation) -> None:
        """Delete one of the bench's own providers."""
        actions.delete_row(self.access, self.model, name, confirmed=query.confirm)


class Credentials(RowsView[CredentialData]):
    model = Credential

    @endpoint()
    def get(self, query: RowsQuery) -> Page[CredentialData]:
        """List credentials, inherited ones too."""
        return self.listed(query)

    @endpoint(status=201)
    def post(self, body: NewCredential) -> CredentialData:
        """Add a credential, or override or disable an inherited one."""
        return self.created(body)


class OneCredential(RowsView[CredentialData]):
    model = Credential

    @endpoint()
    def get(self, name: str, query: RowQuery) -> CredentialData:
        """Get the credential that is in force under a name."""
        return self.shown(name, query)

    @endpoint()
    def patch(self, name: str, body: CredentialChange) -> CredentialData:
        """Change one of the bench's own credentials."""
        return self.changed(name, body)

    @endpoint()
    def delete(self, name: str) -> None:
        """Delete one of the bench's own credentials."""
        actions.delete_row(self.access, self.model, name)


class CatalogEntries(RowsView[CatalogEntryData]):
    model = CatalogEntry

    @endpoint()
    def get(self, query: RowsQuery) -> Page[CatalogEntryData]:
        """List catalog entries, inherited ones too."""
        return self.listed(query)

    @endpoint(status=201)
    def post(self, body: NewCatalogEntry) -> CatalogEntryData:
        """Add a catalog entry, or override or disable an inherited one."""
        return self.created(body)


class OneCatalogEntry(RowsView[CatalogEntryData]):
    model = CatalogEntry

    @endpoint()
    def get(self, name: str, query: RowQuery) -> CatalogEntryData:
        """Get the catalog entry that is in force under a name."""
        return self.shown(name, query)

    @endpoint()
    def patch(self, name: str, body: CatalogEntryChange) -> CatalogEntryData:
        """Change one of the bench's own catalog entries."""
        return self.changed(name, body)

    @endpoint()
    def delete(self, name: str) -> None:
        """Delete one of the bench's own catalog entries."""
        actions.delete_row(self.access, self.model, name)


class ResolveCredential(RowsView[ProviderData]):
    @endpoint()
    def post(self, name: str) -> ResolvedCredential:
        """Open a credential's secret.

        For partners only, and audited. The provider is the one in force in the bench that owns the credential.
        """
        secret, credential, provider = resolve_credential(self.access, name)
        return {
            "secret": secret,
            "origin": origin(credential, self.access.tenant_id),
            "provider": self.present(provider) if provider else None,
        }
