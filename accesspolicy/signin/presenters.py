"""The JSON shapes of the requirement, shared by the API and by `--json`."""

from typing_extensions import TypedDict

from accesspolicy.signin import second_factors
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.models import Tenant


class OperatorMfaData(TypedDict):
    required: bool
    peopleWithout: int


class BenchMfaData(OperatorMfaData):
    requiredFromAbove: bool


def bench_mfa_data(access: Access) -> BenchMfaData:
    return {
        "required": Tenant.objects.filter(id=access.tenant_id, requires_mfa=True).exists(),
        "requiredFromAbove": second_factors.required_from_above(access),
        "peopleWithout": second_factors.members_without_mfa(access).count(),
    }


def operator_mfa_data(actor: Actor) -> OperatorMfaData:
    return {
        "required": second_factors.required_of_operators(actor),
        "peopleWithout": second_factors.operators_without_mfa(actor).count(),
    }
