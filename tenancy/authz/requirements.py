"""What a bench or the hub can require of how a person signs in."""

import time
from collections.abc import Sequence
from enum import StrEnum

from tenancy.authz.credentials import Credential
from tenancy.authz.statements import AT_ITS_DOMAIN, COUNTS_PROVIDER_MFA, OWNED, REQUIRES_MFA, REQUIRES_SSO, Facts, Link
from tenancy.errors import Forbidden
from tenancy.text.links import absolute, hub_path


class Requirement(StrEnum):
    """Each value is the code of the refusal, and the reason that a check gives."""

    MFA = "mfa_required"
    SSO = "sso_required"


class SignInRequired(Forbidden):
    """The person could go on, once they meet the requirement."""

    def __init__(self, requirement: Requirement, required_by: str | None = None, tenant_id: str = "") -> None:
        self.requirement = requirement
        self.why = f"{required_by} requires it." if required_by else "This hub requires it of its operators."
        if requirement == Requirement.SSO:
            self.path = hub_path("sso_start", tenant_id)
            detail = f"Sign in through your organization at {absolute(self.path)}, and make any token after that."
            super().__init__(requirement.value, f"{detail} {self.why}", loginUrl=absolute(self.path))
        else:
            self.path = hub_path("mfa_index")
            super().__init__(requirement.value, f"Set up two-step verification at {absolute(self.path)}. {self.why}")


def unmet_as_operator(facts: Facts) -> Requirement | None:
    return Requirement.MFA if facts.operators_need_mfa and not facts.has_mfa else None


def stands_on_a_dropped_connection(credential: Credential, facts: Facts) -> bool:
    """A sign-in that only a bench's provider vouches for ends with that connection, and so does all that came of it."""
    from_provider = credential.sign_in.sso is not None or facts.token_sso_at is not None
    return from_provider and credential.reach is not None and credential.reach != facts.sso_tenant_id


def has_passed_own_factor(credential: Credential, facts: Facts) -> bool:
    """A session that a provider opened before the account had a factor has not passed it."""
    skipped = credential.reach is not None and credential.sign_in.methods == ("sso",)
    return bool(facts.has_mfa) and not skipped


def _lacks_sso(credential: Credential, facts: Facts, link: Link) -> bool:
    if not (link.flags & REQUIRES_SSO and link.flags & AT_ITS_DOMAIN):
        return False
    # A check about a person, or a partner who acts for them.
    if credential.stands_in or facts.issuer_id:
        return False
    if link.flags & OWNED and facts.has_mfa and "password" in credential.sign_in.methods:
        return False
    if link.tenant_id != facts.sso_tenant_id:
        return True
    at = credential.sign_in.sso.at if credential.sign_in.sso else facts.token_sso_at or 0
    return bool(link.sso_session_hours) and time.time() >= at + link.sso_session_hours * 3600


def _lacks_mfa(credential: Credential, facts: Facts, link: Link) -> bool:
    if not link.flags & REQUIRES_MFA or has_passed_own_factor(credential, facts):
        return False
    # A check does not know how the person signed in, so it asks whether they can come through the provider.
    could_be_vouched = credential.stands_in and link.flags & AT_ITS_DOMAIN
    return not (link.flags & COUNTS_PROVIDER_MFA and (link.tenant_id == facts.sso_tenant_id or could_be_vouched))


def unmet_in_tenant(
    credential: Credential, facts: Facts, links: Sequence[Link], *, operator: bool
) -> Requirement | None:
    """Only people are bound: a token of an agent or a partner has nobody to ask."""
    if not facts.user_id:
        return None
    if not operator and any(_lacks_sso(credential, facts, link) for link in links):
        return Requirement.SSO
    return Requirement.MFA if any(_lacks_mfa(credential, facts, link) for link in links) else None
