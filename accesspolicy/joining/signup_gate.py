"""The signup gate: a pure function from an address and the rules in force to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from tenancy.errors import Forbidden
from tenancy.text.addresses import domain_allowed, normal_address


class Verdict(StrEnum):
    INVALID_EMAIL = "invalid_email"
    EMAIL_UNVERIFIED = "email_unverified"
    SIGNUP_CLOSED = "signup_closed"
    DOMAIN_NOT_ALLOWED = "domain_not_allowed"
    POLICY_OPEN = "policy_open"
    POLICY_DOMAIN_MATCH = "policy_domain_match"
    ENV_OPEN = "env_open"

    @property
    def admits(self) -> bool:
        return self in (Verdict.POLICY_OPEN, Verdict.POLICY_DOMAIN_MATCH, Verdict.ENV_OPEN)

    @property
    def message(self) -> str:
        return _MESSAGES[self]

    def require(self) -> None:
        if not self.admits:
            raise Forbidden(self.value, self.message, field="email")


_MESSAGES = {
    Verdict.INVALID_EMAIL: "That is not a valid email address.",
    Verdict.EMAIL_UNVERIFIED: "This address is not verified yet. Follow the link that was sent to it.",
    Verdict.SIGNUP_CLOSED: "Joining is by invite only. Ask an owner or admin for an invite link.",
    Verdict.DOMAIN_NOT_ALLOWED: "Addresses at this domain cannot join by themselves. Ask for an invite link.",
    Verdict.POLICY_OPEN: "Anyone with a verified address can join.",
    Verdict.POLICY_DOMAIN_MATCH: "This domain is on the list, so the address can join once it is verified.",
    Verdict.ENV_OPEN: "The server's settings let this address join once it is verified.",
}


@dataclass(frozen=True)
class Rules:
    # Empty while no policy is set.
    self_signup: str = ""
    allowed_domains: Sequence[str] = ()
    env_open: bool = False
    env_domains: Sequence[str] = ()
    allow_unverified: bool = False


def judge(email: str, *, verified: bool, rules: Rules) -> Verdict:
    address = normal_address(email)
    if address is None:
        return Verdict.INVALID_EMAIL
    if not verified and not rules.allow_unverified:
        return Verdict.EMAIL_UNVERIFIED
    if rules.self_signup == "open":
        return Verdict.POLICY_OPEN
    if rules.self_signup == "allowed-domains":
        matches = domain_allowed(address, rules.allowed_domains)
        return Verdict.POLICY_DOMAIN_MATCH if matches else Verdict.DOMAIN_NOT_ALLOWED
    if rules.self_signup or not rules.env_open:
        return Verdict.SIGNUP_CLOSED
    if rules.env_domains and not domain_allowed(address, rules.env_domains):
        return Verdict.DOMAIN_NOT_ALLOWED
    return Verdict.ENV_OPEN
