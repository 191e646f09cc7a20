"""Calls to a customer's provider: only to permitted addresses, within one deadline, and a few at a time."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException
from ssl import SSLError
from threading import Lock
from typing import Any
from urllib.parse import urlsplit

import orjson
from django.conf import settings
from django.db import connection as database

from accesspolicy.sso.protocols.answers import ProviderFailed
from tenancy.errors import Invalid, Refusal
from tenancy.outbox.destinations import clean_url, is_listed
from tenancy.outbox.senders.connections import Connection

# For all the calls of one step of a sign-in together.
DEADLINE_SECONDS = 6
MAX_BYTES = 512 * 1024
# In one process. Half of the threads that it has for providers.
MAX_CALLS_OF_CUSTOMER = 6

_PRIVATE = "is a private address. The hub's operator can allow it in WORKBENCH_SSO_PRIVATE_HOSTS."
_calls = Counter[str]()
_calls_lock = Lock()


def clean_provider_url(text: str, *, field: str) -> str:
    allowed = settings.HUB.sso_private_hosts
    try:
        url = clean_url(text, allowed)
    except Invalid as refusal:
        if refusal.code == "private_address":
            raise Invalid(refusal.code, f"That {_PRIVATE}", field=field) from None
        raise Invalid("invalid_url", "Enter an address such as https://login.example.com.", field=field) from None
    parts = urlsplit(url)
    if parts.scheme != "https" and not is_listed(parts.hostname or "", allowed):
        raise Invalid("https_required", "The provider's address must start with https://.", field=field)
    return url


class Fetcher:
    """Get one from `calling`. It follows no redirect, which would lead to an address that nobody checked."""

    def __init__(self) -> None:
        self.deadline = time.monotonic() + DEADLINE_SECONDS

    def checked(self, url: object, what: str) -> str:
        """An address that the provider itself named."""
        if not isinstance(url, str):
            raise ProviderFailed(f"The provider names no {what}.")
        try:
            return clean_provider_url(url, field="url")
        except Invalid as refusal:
            raise ProviderFailed(f"The provider's {what} cannot be used. {refusal.detail}") from None

    def send(
        self, url: str, what: str, *, form: str | None = None, headers: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        url = self.checked(url, what)
        try:
            return self._exchange(url, form, headers or {})
        except TimeoutError:
            why = f"did not answer within {DEADLINE_SECONDS} seconds."
        except SSLError:
            why = "has no valid TLS certificate."
        except Refusal:
            why = _PRIVATE
        except (OSError, HTTPException, ValueError):
            why = "could not be reached."
        raise ProviderFailed(f"The provider's {what}, at {urlsplit(url).hostname}, {why}")

    def _exchange(self, url: str, form: str | None, headers: Mapping[str, str]) -> tuple[int, bytes]:
        parts, connection = urlsplit(url), Connection(url, settings.HUB.sso_private_hosts, deadline=self.deadline)
        client = HTTPConnection(connection.host, 80)
        client.sock = connection
        headers = {"Host": parts.netloc, "User-Agent": "Workbench", "Connection": "close", **headers}
        if form is not None:
            headers["Content-Type"] = "application/x-www-form-urlencoded"
        try:
            target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
            client.request("GET" if form is None else "POST", target, form, headers)
            with client.getresponse() as response:
                return response.status, response.read(MAX_BYTES + 1)
        finally:
            connection.release(reusable=False)

    def get(self, url: str, what: str, headers: Mapping[str, str] | None = None) -> bytes:
        return require_ok(*self.send(url, what, headers=headers), what)

    def get_json(self, url: str, what: str, headers: Mapping[str, str] | None = None) -> dict[str, Any]:
        return json_object(self.get(url, what, {"Accept": "application/json", **(headers or {})}), what)


def require_ok(status: int, body: bytes, what: str) -> bytes:
    if status != 200:
        advice = " Redirects are not followed." if 300 <= status < 400 else ""
        raise ProviderFailed(f"The provider's {what} answered with status {status}.{advice}")
    if len(body) > MAX_BYTES:
        raise ProviderFailed(f"The provider's {what} is over {MAX_BYTES // 1024} KB.")
    return body


def json_object(body: bytes, what: str) -> dict[str, Any]:
    try:
        value = orjson.loads(body)
    except orjson.JSONDecodeError:
        value = None
    if not isinstance(value, dict):
        raise ProviderFailed(f"The provider's {what} did not answer with a JSON object.")
    return value


@contextmanager
def calling(customer_id: str) -> Iterator[Fetcher]:
    """However many benches and connections a customer has, their silent providers hold only so many threads."""
    with _calls_lock:
        if _calls[customer_id] >= MAX_CALLS_OF_CUSTOMER:
            raise ProviderFailed("The provider has yet to answer earlier sign-ins. Try again in a moment.")
        _calls[customer_id] += 1
    try:
        if not database.in_atomic_block:
            # Nor do they hold any of the database's connections.
            database.close()
        yield Fetcher()
    finally:
        with _calls_lock:
            _calls[customer_id] -= 1
            if not _calls[customer_id]:
                del _calls[customer_id]
