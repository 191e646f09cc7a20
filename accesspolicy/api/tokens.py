from accesspolicy.actions.partner_tokens import count_pending_invites, revoke_as_operator
from tenancy.actions import tokens
from tenancy.api.tokens import NewToken
from tenancy.models import Token
from tenancy.presenters import NewTokenData, TokenData, new_token_data, token_data
from tenancy.rest.inputs import Query
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import HubView, endpoint


class PartnerTokenData(TokenData):
    pendingInvites: int


class Revocation(Query):
    keep_invites: bool = False


def _partner_token_data(token: Token) -> PartnerTokenData:
    return {**token_data(token), "pendingInvites": count_pending_invites(token)}


class PartnerTokens(HubView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[PartnerTokenData]:
        """List partner tokens."""
        return page(tokens.partner_tokens(self.actor), query, _partner_token_data)

    @endpoint(status=201)
    def post(self, body: NewToken) -> NewTokenData:
        """Make a partner token.

        Needs an operator's session.
        """
        return new_token_data(*tokens.create_partner_token(self.actor, **dict(body)))


class PartnerToken(HubView):
    @endpoint()
    def delete(self, token_id: str, query: Revocation) -> None:
        """Revoke a partner token, the tokens that it issued, and its pending invites.

        `keepInvites` is for a planned rotation.
        """
        revoke_as_operator(self.actor, tokens.partner_tokens(self.actor), token_id, keep_invites=query.keep_invites)
