"""What a bench or the hub can require of how a person signs in."""

from enum import StrEnum

from tenancy.authz.statements import REQUIRES_MFA, Facts
from tenancy.errors import Forbidden
from tenancy.text.links import absolute, hub_path


class Requirement(StrEnum):
    """Each value is the code of the refusal, and the reason that a check gives."""

    MFA = "mfa_required"


class SignInRequired(Forbidden):
    """The person could go on, once they meet the requirement."""

    def __init__(self, requirement: Requirement, required_by: str | None = None) -> None:
        self.requirement = requirement
        self.why = f"{required_by} requires it." if required_by else "This hub requires it of its operators."
        page = absolute(hub_path("mfa_index"))
        super().__init__(requirement.value, f"Set up two-step verification at {page}. {self.why}")


def unmet_as_operator(facts: Facts) -> Requirement | None:
    return Requirement.MFA if facts.operators_need_mfa and not facts.has_mfa else None


def unmet_in_tenant(facts: Facts) -> Requirement | None:
    """Only people are bound: a token of an agent or a partner has nobody to ask."""
    return Requirement.MFA if facts.user_id and facts.inherited & REQUIRES_MFA and not facts.has_mfa else None
