from typing import Literal

from rest_framework.request import Request

from accesspolicy.sso.domains import claims, joining
from accesspolicy.sso.presenters import DomainData, JoinRequestData, domain_data, join_request_data
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import TenantView, endpoint


class NewDomain(Body):
    domain: str


class DomainChanges(Body):
    joining: Literal["off", "request", "automatic"] | None = None
    verified: bool | None = None


class Domains(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[DomainData]:
        """List the bench's domains."""
        return page(claims.domains_of(self.access), query, domain_data)

    @endpoint(status=201)
    def post(self, body: NewDomain) -> DomainData:
        """Claim a domain.

        It counts once its TXT `record` is published and verified.
        """
        return domain_data(claims.add_domain(self.access, body.domain))


class OneDomain(TenantView):
    @endpoint()
    def get(self, domain_id: str) -> DomainData:
        """Read a domain."""
        return domain_data(claims.domain(self.access, domain_id))

    @endpoint()
    def patch(self, domain_id: str, body: DomainChanges) -> DomainData:
        """Change how people at a domain join.

        Only an operator or partner may set `verified`.
        """
        return domain_data(claims.update_domain(self.access, domain_id, **dict(body)))

    @endpoint()
    def delete(self, domain_id: str) -> None:
        """Give up a domain."""
        claims.remove_domain(self.access, domain_id)


class DomainVerification(TenantView):
    @endpoint()
    def post(self, domain_id: str) -> DomainData:
        """Look for a domain's TXT record."""
        return domain_data(claims.verify_domain(self.access, domain_id))


class JoinRequests(TenantView):
    def admit(self, request: Request) -> None:
        # Whoever asks to join is no member yet.
        if request.method != "POST":
            super().admit(request)

    @endpoint()
    def get(self, query: PageQuery) -> Page[JoinRequestData]:
        """List the requests that wait for an answer."""
        return page(joining.pending_requests(self.access), query, join_request_data)

    @endpoint(status=201)
    def post(self) -> JoinRequestData:
        """Ask to join the bench that holds your address's domain.

        Where joining is automatic, the request comes back approved.
        """
        return join_request_data(joining.ask_to_join(self.actor, self.kwargs["tenant"]))


class JoinApproval(TenantView):
    @endpoint()
    def post(self, request_id: str) -> JoinRequestData:
        """Let in someone who asked to join."""
        return join_request_data(joining.answer_request(self.access, request_id, approve=True))


class JoinRefusal(TenantView):
    @endpoint()
    def post(self, request_id: str) -> JoinRequestData:
        """Decline a request to join."""
        return join_request_data(joining.answer_request(self.access, request_id, approve=False))
