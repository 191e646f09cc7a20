"""Where a webhook may point. Nothing here opens a connection."""

import re
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import quote, urlsplit

import idna
from django.conf import settings

from tenancy.errors import Invalid
from tenancy.text.cleaning import clean_line

MAX_URL_LENGTH = 2000

_GLOBAL_UNICAST = ip_network("2000::/3")
# Relays into IPv4, and ranges that older releases of Python take for public.
_NOT_PUBLIC = [ip_network(text) for text in ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20")]
_PUNCTUATION = "%/:@!$&'()*+,;=?[]"


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    routed = address.version == 4 or address in _GLOBAL_UNICAST
    return routed and address.is_global and not address.is_multicast and not any(address in n for n in _NOT_PUBLIC)


def _host_name(text: str) -> str:
    # IDNA has no room for the underscore that a container's name may hold.
    name = text.lower() if text.isascii() else idna.encode(text, uts46=True).decode()
    if not re.fullmatch(r"([a-z0-9_-]{1,63}\.)*[a-z_][a-z0-9_-]{0,62}\.?", name):
        raise ValueError(text)
    return name


def clean_allowance(text: str) -> str:
    """An entry of the deployment's list: a network, an address or a host name. Raises ValueError otherwise."""
    return str(ip_network(text, strict=False)) if "/" in text or _address(text) else _host_name(text)


def private_hosts(*, of_bench: bool) -> Collection[str] | None:
    """The operator's list does not hold for a bench's own webhook, whose owner may be a stranger."""
    return None if of_bench else settings.HUB.webhook_private_hosts


def is_listed(host: str, allowed: Collection[str]) -> bool:
    """By its name or, if it is an address, by a network."""
    address = _address("127.0.0.1" if host == "localhost" else host)
    networks = [ip_network(entry) for entry in allowed if "/" in entry]
    return host in allowed or (address is not None and any(address in network for network in networks))


def not_public(host: str) -> Invalid:
    return Invalid("private_address", f"{host} has no public address.", field="url")


def require_permitted(host: str, resolved: str, allowed: Collection[str] | None) -> None:
    """`resolved` is the address for `host` to which the caller will connect. With no list, none can be allowed."""
    address = _address(resolved)
    if allowed is None:
        # Without the address: it would tell a stranger about the operator's network.
        if address is None or not _is_public(address):
            raise not_public(host)
    elif address is None or not (_is_public(address) or host in allowed or is_listed(resolved, allowed)):
        subject = f"{host} is" if host == resolved else f"{host} resolves to {resolved},"
        raise Invalid(
            "private_address",
            f"{subject} a private address. To allow it, list it in WORKBENCH_WEBHOOK_PRIVATE_HOSTS.",
            field="url",
        )


def clean_url(text: str, allowed: Collection[str] | None) -> str:
    """In ASCII, as it will be requested. A host name is judged later, by what it resolves to at each attempt."""
    try:
        url = urlsplit(clean_line(text, field="url", max_length=MAX_URL_LENGTH))
        host = url.hostname or ""
        host = host if _address(host) else _host_name(host)
        if url.scheme not in ("http", "https") or url.port == 0:
            raise ValueError(text)
    except ValueError:
        raise Invalid("invalid_url", "Enter a URL such as https://app.example.com/webhooks.", field="url") from None
    if url.username is not None:
        raise Invalid("invalid_url", "Leave the user name and password out. Check the signature instead.", field="url")
    if _address(host) or host == "localhost":
        require_permitted(host, "127.0.0.1" if host == "localhost" else host, allowed)
    netloc = (f"[{host}]" if ":" in host else host) + (f":{url.port}" if url.port else "")
    path, query = quote(url.path, _PUNCTUATION), quote(url.query, _PUNCTUATION)
    encoded = url._replace(netloc=netloc, path=path, query=query, fragment="").geturl()
    return clean_line(encoded, field="url", max_length=MAX_URL_LENGTH)
