"""Addresses, names and roles as people write them in a cell."""

import re
import unicodedata

from tenancy.models import Role
from tenancy.text.addresses import normal_address
from tenancy.text.downloads import unmark

# Copying from a web page or a chat brings these along.
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")
_MAILBOX = re.compile(r"([^<>]*)<([^<>]*)>")
_PRIMARY = re.compile(r"""SMTP:(.+?@[^\s+,;|"'\]}]+)""")
_LINE_BREAK = re.compile(r"[\t\r\n]+")
_QUOTES = {'""', "''", "“”", "\u2018\u2019"}
_ROLES = {"": "member", "user": "member", "administrator": "admin"} | {role: role for role in Role.values}


def _unquoted(text: str) -> str:
    return text[1:-1].strip() if text[:1] + text[-1:] in _QUOTES else text


def mailbox(cell: str) -> tuple[str, str]:
    """The name, if any, and the address in `Ada <ada@example.com>` or `ada@example.com`. Neither is checked."""
    name, address = "", unmark(cell).rstrip(",; ")
    if match := _MAILBOX.fullmatch(address):
        name, address = _unquoted(match[1].strip()), match[2]
    address = _unquoted(_INVISIBLE.sub("", address).strip())
    if address[:7].lower() == "mailto:":
        address = address[7:]
    # Mail programs repeat the address where they know no name.
    if name.lower() == address.lower():
        name = ""
    # A second address in front is no name. Left in the address, it is reported instead of dropped.
    return ("", cell) if "@" in name else (name, address)


def is_address(cell: str) -> bool:
    return "@" in cell and normal_address(mailbox(cell)[1]) is not None


def is_guest_login(address: str) -> bool:
    """Microsoft's name for a guest from another directory, which looks like an address but takes no mail."""
    return "#ext#@" in address.lower()


def primary_address(proxy_addresses: str) -> str:
    """Microsoft lists all of a person's addresses in one cell, and marks the main one with capitals."""
    match = _PRIMARY.search(proxy_addresses)
    return match[1] if match else ""


def name_in(cell: str) -> str:
    return _LINE_BREAK.sub(" ", unmark(cell))


def plain(text: str) -> str:
    """In lower case, without accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


def role_in(cell: str) -> str:
    """The cell as it is, if it names no role."""
    return _ROLES.get(cell) or _ROLES.get(plain(cell), cell)
