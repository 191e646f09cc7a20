from typing import Literal

from sharing.actions import trust
from sharing.api.base import made_or_found
from sharing.presenters import TrustData, trust_data
from tenancy.rest.inputs import Body, Query
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import TenantView, endpoint


class NewTrust(Body):
    target_tenant_id: str
    direction: Literal["inbound", "outbound", "bilateral"] = "bilateral"


class KeepShares(Query):
    keep_shares: bool = False


class Federation(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[TrustData]:
        """List the benches that this one trusts, and the offers that wait for it."""
        return page(trust.connections(self.access), query, lambda row: trust_data(self.access, row))

    @endpoint(status=201, or_found=True)
    def post(self, body: NewTrust, query: KeepShares) -> TrustData:
        """Offer, accept or change trust.

        Answers 200 if this bench already had a row for the other.
        """
        row, created = trust.set_trust(
            self.access, target=body.target_tenant_id, direction=body.direction, keep_shares=query.keep_shares
        )
        return made_or_found(trust_data(self.access, row), created)


class OneTrust(TenantView):
    @endpoint()
    def delete(self, other_id: str, query: KeepShares) -> None:
        """Withdraw trust, and end the shares between the two benches."""
        trust.withdraw_trust(self.access, other_id, keep_shares=query.keep_shares)


class TrustDecline(TenantView):
    @endpoint()
    def post(self, other_id: str) -> None:
        """Decline another bench's offer of trust."""
        trust.decline_trust(self.access, other_id)
