from typing import NotRequired

from typing_extensions import TypedDict

from tenancy import directory
from tenancy.actions import tokens
from tenancy.actions.token_verification import verify_token
from tenancy.presenters import GroupName, NewTokenData, TokenData, new_token_data, token_data
from tenancy.rest.inputs import Body, Time
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import HubView, TenantView, endpoint


class NewToken(Body):
    name: str
    expires_at: Time | None = None


class NewDelegatedToken(NewToken):
    conversations: bool = False


class NewAgentToken(NewToken):
    principal_id: str


class PresentedToken(Body):
    token: str


class Verification(TypedDict):
    valid: bool
    kind: NotRequired[str]
    tenantId: NotRequired[str | None]
    principalId: NotRequired[str | None]
    userId: NotRequired[str | None]
    role: NotRequired[str | None]
    groups: NotRequired[list[GroupName]]


class TokenVerification(HubView):
    @endpoint()
    def post(self, body: PresentedToken) -> Verification:
        """Ask whose token this is.

        For partners. A user token or a partner token belongs to no one bench, so it has no `tenantId`, role or groups.
        A user token that came of single sign-on alone has those of the bench to which it is confined.
        """
        bearer = verify_token(self.actor, body.token)
        if bearer is None:
            return {"valid": False}
        access = bearer.access
        return {
            "valid": True,
            "kind": bearer.kind,
            "tenantId": access.tenant_id if access else None,
            "principalId": access.principal_id if access else None,
            "userId": bearer.user_id,
            "role": access.member_role if access else None,
            "groups": [{"id": group.id, "name": group.name} for group in bearer.groups],
        }


class MyTokens(HubView):
    within_reach = ("GET", "POST")

    @endpoint()
    def get(self, query: PageQuery) -> Page[TokenData]:
        """List your user tokens."""
        return page(tokens.own_tokens(self.actor), query, token_data)

    @endpoint(status=201)
    def post(self, body: NewToken) -> NewTokenData:
        """Make a user token.

        Needs a session. The token is shown once.
        """
        return new_token_data(*tokens.create_user_token(self.actor, self.actor.person(), **dict(body)))


class MyToken(HubView):
    within_reach = ("DELETE",)

    @endpoint()
    def delete(self, token_id: str) -> None:
        """Revoke one of your tokens."""
        tokens.revoke_own_token(self.actor, token_id)


class DelegatedTokens(HubView):
    @endpoint(status=201)
    def post(self, user_id: str, body: NewDelegatedToken) -> NewTokenData:
        """Make a token that acts for a person.

        For partners. It lasts a day by default, and dies with the partner token.
        """
        return new_token_data(*tokens.create_delegated_token(self.actor, user_id, **dict(body)))


class BenchTokens(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[TokenData]:
        """List the bench's agent and tenant tokens."""
        return page(tokens.bench_tokens(self.access), query, token_data)

    @endpoint(status=201)
    def post(self, body: NewAgentToken) -> NewTokenData:
        """Make another token for an agent."""
        agent = directory.member(self.access, body.principal_id)
        return new_token_data(
            *tokens.create_agent_token(self.access, agent, name=body.name, expires_at=body.expires_at)
        )


class BenchToken(TenantView):
    @endpoint()
    def delete(self, token_id: str) -> None:
        """Revoke an agent or tenant token."""
        tokens.revoke_bench_token(self.access, token_id)
