from typing import Literal

from accesspolicy.joining import policy
from accesspolicy.joining.admission import join
from accesspolicy.joining.presenters import VerdictData, verdict_data
from tenancy.presenters import MembershipData, membership_data
from tenancy.rest.inputs import Body, Query
from tenancy.rest.views import HubView, TenantView, endpoint


class PolicyChanges(Body):
    self_signup: Literal["off", "allowed-domains", "open"] | None = None
    allowed_domains: list[str] | None = None
    tenancy_creation: Literal["owners", "owners-admins", "none"] | None = None
    members_create_workbenches: bool | None = None
    members_see_one_another: bool | None = None


class AddressQuery(Query):
    email: str


class AccessPolicy(TenantView):
    @endpoint()
    def get(self) -> policy.PolicyData:
        """Read who can join."""
        return policy.read_policy(self.access)

    @endpoint()
    def patch(self, body: PolicyChanges) -> policy.PolicyData:
        """Change who can join.

        A null `selfSignup` unsets it, so that the root follows the environment again.
        """
        changes = dict(body)
        if body.self_signup is None and "self_signup" in body.model_fields_set:
            changes["self_signup"] = policy.FOLLOW_ENVIRONMENT
        return policy.update_policy(self.access, **changes)


class AddressTrial(TenantView):
    @endpoint()
    def get(self, query: AddressQuery) -> VerdictData:
        """Ask what the signup gate would say to an address."""
        return verdict_data(policy.try_address(self.access, query.email))


class Join(HubView):
    @endpoint()
    def post(self) -> MembershipData:
        """Join a bench whose policy admits you."""
        return membership_data(join(self.actor, self.kwargs["tenant"]))
