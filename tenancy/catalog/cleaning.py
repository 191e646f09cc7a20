"""Checks on the values of providers, credentials and catalog entries."""

import re
from typing import Any
from urllib.parse import urlsplit

from tenancy.catalog.models import MAX_URL_LENGTH
from tenancy.errors import Invalid, TooLarge
from tenancy.text.cleaning import clean_line
from tenancy.text.json import dumps, has_huge_number, loads

MAX_VALUE_BYTES = 64 * 1024


def clean_row_name(text: str) -> str:
    name = clean_line(text, field="name")
    if "/" in name or name in (".", ".."):
        raise Invalid(
            "invalid_name", "The name is part of a URL, so it cannot hold a slash or be “.” or “..”.", field="name"
        )
    return name


def _is_web_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False


def clean_base_url(text: str) -> str:
    text = text.strip()
    if not text:
        return ""
    # Clients disagree on which host a URL with a backslash or a control character names.
    if len(text) > MAX_URL_LENGTH or not text.isprintable() or re.search(r"[\s\\]", text) or not _is_web_address(text):
        raise Invalid("invalid_base_url", "Enter a URL such as https://api.example.com/v1.", field="baseUrl")
    if "@" in urlsplit(text).netloc:
        raise Invalid(
            "invalid_base_url", "Members can read this URL. Keep its password in a credential.", field="baseUrl"
        )
    return text


def clean_secret(text: str) -> str:
    if not text.strip():
        raise Invalid("invalid_secret", "The secret cannot be blank.", field="secret")
    if len(text.encode()) > MAX_VALUE_BYTES:
        raise TooLarge("too_large", "A secret is at most 64 KiB.", field="secret")
    return text


def clean_object(value: Any, *, field: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Invalid(f"invalid_{field}", f'The {field} must be a JSON object, such as {{"key": 1}}.', field=field)
    if len(dumps(value)) > MAX_VALUE_BYTES:
        raise TooLarge("too_large", f"The {field} is at most 64 KiB.", field=field)
    if has_huge_number(value):
        raise Invalid(f"invalid_{field}", "A number beyond 64 bits would be rounded. Write it as text.", field=field)
    return value


def parse_object(text: str, *, field: str) -> dict[str, Any]:
    """JSON that someone typed, under the limits of a request's body."""
    try:
        return clean_object(loads(text.encode(errors="surrogateescape")), field=field)
    except Invalid as refusal:
        raise Invalid(refusal.code, refusal.detail.replace("The body", f"The {field}"), field=field) from None
