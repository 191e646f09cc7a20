"""The addresses that an operator registers for an app."""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from tenancy.errors import Invalid

MAX_URIS = 50
MAX_URI_LENGTH = 2000

_DEFAULT_PORTS = {"http": 80, "https": 443}
_LOOPBACK = re.compile(r"([a-z0-9-]+\.)*localhost|127(\.\d{1,3}){3}|::1")
# RFC 3986's characters, but for `#` and `*`. Browsers read the others, such as a backslash, in ways of their own.
_URI = re.compile(r"[A-Za-z0-9._~:/?\[\]@!$&'()+,;=%-]+")


def origin_of(uri: str) -> str:
    """As a browser writes it in `Origin`."""
    parts = urlsplit(uri)
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(f':{_DEFAULT_PORTS[parts.scheme]}')}"


def _fault_in(uri: str) -> str | None:
    if len(uri) > MAX_URI_LENGTH:
        return f"is longer than {MAX_URI_LENGTH:,} characters"
    if "*" in uri or "#" in uri:
        return "must be an exact address, with no * or #"
    with suppress(ValueError):
        parts = urlsplit(uri)
        if _URI.fullmatch(uri) and parts.hostname and parts.port != 0 and "@" not in parts.netloc:
            secure = parts.scheme == "https" or (parts.scheme == "http" and _LOOPBACK.fullmatch(parts.hostname))
            return None if secure else "must start with https://, or with http:// on localhost or 127.0.0.1"
    return "is not a whole address such as https://app.example.com/callback"


def clean_uri(uri: str, *, field: str) -> str:
    uri = uri.strip()
    if fault := _fault_in(uri):
        raise Invalid("invalid_url", f"{uri[:100]!r} {fault}.", field=field)
    return uri


def clean_uris(uris: Sequence[str], *, field: str, at_least: int = 0) -> str:
    if not at_least <= len(uris) <= MAX_URIS:
        raise Invalid("invalid_url", f"Give between {at_least} and {MAX_URIS} addresses.", field=field)
    return " ".join(dict.fromkeys(clean_uri(uri, field=field) for uri in uris))
