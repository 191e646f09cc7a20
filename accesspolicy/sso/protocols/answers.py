"""What a provider says of a person, in either protocol, and how it can go wrong."""

from typing import Any, NamedTuple

from tenancy.errors import Forbidden, Refusal

# What the hub keeps in the session between sending a person to the provider and their return.
Secrets = dict[str, str]


class Departure(NamedTuple):
    url: str
    # Comes back with the answer, and so ties it to this browser.
    state: str
    secrets: Secrets


class Asserted(NamedTuple):
    """Signed by the provider, for this connection and this attempt."""

    subject: str
    # In normal form. None if it sent no address, or one that it does not stand behind.
    address: str | None
    name: str
    claims: dict[str, Any]

    def values_of(self, claim: str) -> list[str]:
        value = self.claims.get(claim)
        return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]


class ProviderFailed(Refusal):
    """It is down, slow or misconfigured. The detail never quotes the body of an answer."""

    status = 502

    def __init__(self, detail: str) -> None:
        super().__init__("provider_failed", detail)


class NotAccepted(Forbidden):
    def __init__(self, detail: str) -> None:
        super().__init__("sso_refused", detail)
