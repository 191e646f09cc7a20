"""The JSON shapes of the requirement, shared by the API and by `--json`."""

from typing_extensions import TypedDict

from tenancy.access import Access
from tenancy.actors import Actor
from tenancy.models import Tenant
from tenancy.signin import actions


class OperatorMfaData(TypedDict):
    required: bool
    peopleWithout: int


class BenchMfaData(OperatorMfaData):
    requiredFromAbove: bool


def bench_mfa_data(access: Access) -> BenchMfaData:
    return {
        "required": Tenant.objects.filter(id=access.tenant_id, requires_mfa=True).exists(),
        "requiredFromAbove": actions.required_from_above(access),
        "peopleWithout": actions.members_without_mfa(access).count(),
    }


def operator_mfa_data(actor: Actor) -> OperatorMfaData:
    return {
        "required": actions.required_of_operators(actor),
        "peopleWithout": actions.operators_without_mfa(actor).count(),
    }
