"""Checks on the plain values that people give to actions: names, slugs, choices and dates."""

import re
from collections.abc import Collection
from datetime import datetime

import regex
from django.utils import timezone

from tenancy.errors import Invalid
from tenancy.ids import looks_like_id

MAX_NAME_LENGTH = 100
MAX_SLUG_LENGTH = 63

# Line breaks would split a mail header, and direction overrides make one name read as another.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_VISIBLE = regex.compile(r"[[\p{L}\p{N}\p{P}\p{S}]--[\p{Default_Ignorable_Code_Point}\u2800]]", regex.V1)


def is_visible(text: str) -> bool:
    return _VISIBLE.search(text) is not None


def clean_line(text: str, *, field: str, max_length: int = MAX_NAME_LENGTH, required: bool = True) -> str:
    """One trimmed line of text."""
    text = text.strip()
    if len(text) > max_length:
        raise Invalid(f"invalid_{field}", f"Keep the {field} to {max_length} characters.", field=field)
    if _UNSAFE.search(text):
        raise Invalid(f"invalid_{field}", f"Remove line breaks and control characters from the {field}.", field=field)
    if is_visible(text):
        return text
    if required:
        raise Invalid(f"invalid_{field}", f"The {field} cannot be blank.", field=field)
    return ""


def clean_name(text: str) -> str:
    name = clean_line(text, field="name")
    if looks_like_id(name):
        raise Invalid("invalid_name", "That looks like an id. Enter a name that people will recognise.", field="name")
    return name


def clean_person_name(text: str) -> str:
    return clean_line(text, field="name", required=False)


def clean_slug(text: str) -> str:
    if not re.fullmatch(rf"[a-z0-9-]{{1,{MAX_SLUG_LENGTH}}}", text) or not text.strip("-"):
        raise Invalid(
            "invalid_slug", f"A slug is up to {MAX_SLUG_LENGTH} lower-case letters, digits and hyphens.", field="slug"
        )
    return text


def clean_choice(value: str, choices: Collection[str], *, field: str) -> str:
    if value not in choices:
        raise Invalid("invalid_choice", f"The {field} must be one of: {', '.join(choices)}.", field=field)
    return str(value)


def clean_expiry(moment: datetime | None) -> datetime | None:
    if moment is not None and moment <= timezone.now():
        raise Invalid("invalid_expiry", "Choose an expiry in the future.", field="expiresAt")
    return moment
