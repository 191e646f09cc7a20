"""Reads OpenID Connect providers from the environment."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from workbench.conf.environment import Environment, fail

_PREFIX = "WORKBENCH_OIDC_"
_SETTING = re.compile(rf"{_PREFIX}([A-Z0-9]+(?:_[A-Z0-9]+)*?)_(ISSUER|CLIENT_ID|CLIENT_SECRET|NAME)")


@dataclass(frozen=True)
class OidcProvider:
    id: str
    name: str
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)

    def for_allauth(self) -> dict[str, Any]:
        return {
            "provider_id": self.id,
            "name": self.name,
            "client_id": self.client_id,
            "secret": self.client_secret,
            "settings": {"server_url": self.issuer, "oauth_pkce_enabled": True},
        }


def oidc_providers(env: Environment, is_loopback: Callable[[str], bool]) -> tuple[OidcProvider, ...]:
    def issuer(text: str) -> str:
        url = urlsplit(text)
        # The provider's answers are trusted because of TLS alone.
        if not url.hostname or url.scheme not in (("https", "http") if is_loopback(url.hostname) else ("https",)):
            raise ValueError
        return text.rstrip("/")

    def needed(name: str) -> str:
        return env.text(name) or fail(name, "missing. Copy it from the provider's page for this application.")

    keys = set()
    for name in env.values:
        if name.startswith(_PREFIX):
            fix = f"name it {_PREFIX}<PROVIDER>_ISSUER, _CLIENT_ID, _CLIENT_SECRET or _NAME, in capitals."
            keys.add((_SETTING.fullmatch(name) or fail(name, fix))[1])
    providers = tuple(
        OidcProvider(
            id=key.lower().replace("_", "-"),
            name=env.text(f"{_PREFIX}{key}_NAME", key.replace("_", " ").title()),
            issuer=env.parsed(f"{_PREFIX}{key}_ISSUER", issuer, "give an https URL, such as https://id.example.com."),
            client_id=needed(f"{_PREFIX}{key}_CLIENT_ID"),
            client_secret=needed(f"{_PREFIX}{key}_CLIENT_SECRET"),
        )
        for key in sorted(keys)
    )
    # allauth finds the provider of a half-finished sign-in by this alone.
    if len({provider.client_id for provider in providers}) < len(providers):
        fail(
            f"{_PREFIX}<PROVIDER>_CLIENT_ID", "two providers have the same one. Register the hub under another at one."
        )
    return providers
