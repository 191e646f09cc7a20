"""The one normal form of an email address, and how domains match."""

from collections.abc import Iterable
from functools import lru_cache

import idna
from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from tenancy.errors import Invalid

MAX_ADDRESS_LENGTH = 254


@lru_cache(maxsize=1024)
def _ascii_domain(domain: str) -> str:
    # The standard library's IDNA 2003 would turn faß.de into fass.de, which has another owner.
    return idna.encode(domain, uts46=True).decode()


def normal_address(text: str) -> str | None:
    """The address trimmed, lower-cased and with its domain in IDNA 2008, or None if it is malformed."""
    if len(text) > 4 * MAX_ADDRESS_LENGTH:
        return None
    local, _, domain = text.strip().rpartition("@")
    # Lower-casing maps a few other characters, such as the Kelvin sign, onto someone else's ASCII address.
    if not (local.isascii() and local.isprintable()):
        return None
    try:
        address = f"{local.lower()}@{_ascii_domain(domain)}"
        validate_email(address)
    except (UnicodeError, ValidationError):
        return None
    return address if len(address) <= MAX_ADDRESS_LENGTH else None


def clean_address(text: str) -> str:
    address = normal_address(text)
    if address is None:
        raise Invalid("invalid_email", "Enter an email address such as ada@example.com.", field="email")
    return address


def clean_domains(entries: Iterable[str]) -> list[str]:
    """Entries such as `example.com`, `@example.com` or `*.example.com`, in normal form and without repeats."""
    domains = []
    for entry in filter(None, map(str.strip, entries)):
        wildcard = "*." if entry.startswith("*.") else ""
        address = normal_address("a@" + entry.removeprefix(wildcard or "@"))
        if address is None or address.count("@") > 1:
            raise Invalid(
                "invalid_domain",
                f"{entry[:80]!r} is not a domain. Write it as example.com, or *.example.com for its subdomains.",
                field="allowedDomains",
            )
        domains.append(wildcard + address.removeprefix("a@"))
    return list(dict.fromkeys(domains))


def domain_allowed(address: str, domains: Iterable[str]) -> bool:
    domain = address.rpartition("@")[2]
    return any(domain.endswith(entry[1:]) if entry.startswith("*.") else domain == entry for entry in domains)
