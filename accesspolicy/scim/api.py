from accesspolicy.joining.presenters import NewInviteData, new_invite_data
from accesspolicy.scim import calls, presenters, tokens
from accesspolicy.scim.presenters import NewScimTokenData, ScimRequestData, ScimTokenData, ScimUserData
from accesspolicy.scim.provisioning import waiting
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import TenantView, endpoint


class NewScimToken(Body):
    name: str = ""


class ScimUserQuery(PageQuery):
    q: str = ""
    waiting: bool = False


class ScimRequestQuery(PageQuery):
    errors: bool = False


class ScimTokens(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[ScimTokenData]:
        """List the bench's SCIM tokens."""
        return page(tokens.tokens_of(self.access), query, presenters.token_data)

    @endpoint(status=201)
    def post(self, body: NewScimToken) -> NewScimTokenData:
        """Make a SCIM token.

        For an owner's session, or a partner. It is shown once, and ends when its maker stops being an owner.
        """
        return presenters.new_token_data(*tokens.create_token(self.access, name=body.name))


class OneScimToken(TenantView):
    @endpoint()
    def delete(self, token_id: str) -> None:
        """Revoke a SCIM token."""
        tokens.revoke_token(self.access, token_id)


class ScimUsers(TenantView):
    @endpoint()
    def get(self, query: ScimUserQuery) -> Page[ScimUserData]:
        """List the users that the bench's provider sent."""
        users = waiting.directory_of(self.access, search=query.q, only_waiting=query.waiting)
        return page(users, query, presenters.user_data)


class ScimUserInvite(TenantView):
    @endpoint(status=201)
    def post(self, scim_user_id: str) -> NewInviteData:
        """Mail an invite to a user who is waiting."""
        return new_invite_data(waiting.invite(self.access, scim_user_id))


class ScimRequests(TenantView):
    @endpoint()
    def get(self, query: ScimRequestQuery) -> Page[ScimRequestData]:
        """List the provider's recent requests."""
        return page(calls.calls_of(self.access, only_errors=query.errors), query, presenters.request_data)
