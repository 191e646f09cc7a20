from accesspolicy.signin import second_factors
from accesspolicy.signin.presenters import BenchMfaData, OperatorMfaData, bench_mfa_data, operator_mfa_data
from tenancy.rest.inputs import Body
from tenancy.rest.views import HubView, TenantView, endpoint


class MfaRequirement(Body):
    required: bool


class BenchMfa(TenantView):
    @endpoint()
    def get(self) -> BenchMfaData:
        """Learn whether the bench requires a second factor."""
        return bench_mfa_data(self.access)

    @endpoint()
    def put(self, body: MfaRequirement) -> BenchMfaData:
        """Require a second factor of people in this bench and all under it.

        For owners, who must have one themselves.
        """
        second_factors.set_bench_requirement(self.access, required=body.required)
        return bench_mfa_data(self.access)


class OperatorMfa(HubView):
    @endpoint()
    def get(self) -> OperatorMfaData:
        """Learn whether operators need a second factor."""
        return operator_mfa_data(self.actor)

    @endpoint()
    def put(self, body: MfaRequirement) -> OperatorMfaData:
        """Require a second factor of operators."""
        second_factors.set_operator_requirement(self.actor, required=body.required)
        return operator_mfa_data(self.actor)
