from typing import Literal

from accesspolicy.sso import connections, requirement
from accesspolicy.sso.connections import Details
from accesspolicy.sso.presenters import SsoConnectionData, connection_data
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import TenantView, endpoint


class ProviderDetails(Body):
    issuer: str | None = None
    client_id: str | None = None
    client_secret: str | None = None
    metadata_xml: str | None = None
    metadata_url: str | None = None
    groups_claim: str | None = None


class NewSsoConnection(ProviderDetails):
    protocol: Literal["oidc", "saml"]
    name: str


class SsoConnectionChanges(ProviderDetails):
    name: str | None = None
    state: Literal["active", "disabled"] | None = None


class NewSsoRequirement(Body):
    required: bool
    max_session_hours: int | None = None
    count_provider_mfa: bool = False


class SsoConnections(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[SsoConnectionData]:
        """List the bench's identity providers."""
        return page(connections.connections_of(self.access), query, connection_data)

    @endpoint(status=201)
    def post(self, body: NewSsoConnection) -> SsoConnectionData:
        """Connect an identity provider.

        OpenID Connect takes `issuer`, `clientId` and `clientSecret`, and SAML `metadataXml` or `metadataUrl`.
        They may follow in a PATCH.
        """
        given = Details(**body.model_dump(exclude={"protocol"}, by_alias=False))
        return connection_data(connections.create_connection(self.access, body.protocol, given))


class OneSsoConnection(TenantView):
    @endpoint()
    def get(self, connection_id: str) -> SsoConnectionData:
        """Read a connection."""
        return connection_data(connections.connection(self.access, connection_id))

    @endpoint()
    def patch(self, connection_id: str, body: SsoConnectionChanges) -> SsoConnectionData:
        """Change a connection.

        Another issuer or entity id drops its identities and sessions. Only an operator or partner may make it active.
        """
        given = Details(**body.model_dump(exclude={"state"}, by_alias=False))
        return connection_data(connections.update_connection(self.access, connection_id, given, state=body.state))

    @endpoint()
    def delete(self, connection_id: str) -> None:
        """Delete a connection, with its identities and sessions."""
        connections.delete_connection(self.access, connection_id)


class SsoRequirement(TenantView):
    @endpoint()
    def get(self) -> requirement.RequirementData:
        """Learn whether the bench requires single sign-on."""
        return requirement.read_requirement(self.access)

    @endpoint()
    def put(self, body: NewSsoRequirement) -> requirement.RequirementData:
        """Require single sign-on of the people at the bench's domains.

        It needs an active connection, and an owner with a password and a second factor.
        """
        return requirement.set_requirement(self.access, **dict(body))
