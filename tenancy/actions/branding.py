"""Changes how the hub looks to customers."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator
from django.db import transaction
from pydantic.alias_generators import to_camel

from tenancy import audit
from tenancy.actions.tenants import update_tenant
from tenancy.authz.actors import Actor
from tenancy.authz.gate import enter
from tenancy.branding.current import forget_branding, stored_branding
from tenancy.branding.logos import MAX_LOGO_KIB, logo_type
from tenancy.branding.presenters import branding_data
from tenancy.branding.sections import FEATURE_PREFIX, OFF, ON, Section
from tenancy.db.locks import lock_hub
from tenancy.errors import Invalid
from tenancy.models import Tenant
from tenancy.models.branding import MAX_URL_LENGTH, BenchWord, Branding
from tenancy.text.addresses import normal_address
from tenancy.text.cleaning import clean_choice, clean_line

# As a plan spells one.
_FEATURE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}")


def _clean_color(text: str) -> str:
    digits = text.strip().lower().removeprefix("#")
    if not re.fullmatch(r"[0-9a-f]{3}|[0-9a-f]{6}", digits):
        raise Invalid("invalid_color", "Write the colour in hex, such as #0f766e.", field="color")
    return "#" + "".join(digit * (6 // len(digits)) for digit in digits)


def _clean_link(text: str, field: str) -> str:
    url = text.strip()
    takes_mail = field == "supportUrl"
    if not url:
        return ""
    if len(url) <= MAX_URL_LENGTH:
        if takes_mail and "/" not in url and (address := normal_address(url.removeprefix("mailto:"))):
            return f"mailto:{address}"
        with suppress(ValidationError):
            URLValidator(["https", "http"])(url)
            if url.isprintable():
                return url
    detail = "Write a whole URL, such as https://example.com/help" + (", or an email address." if takes_mail else ".")
    raise Invalid("invalid_url", detail, field=field)


def _clean_setting(section: str, text: str) -> str:
    if section not in list(Section):
        detail = f"There is no section “{section[:40]}”. They are {', '.join(Section)}."
        raise Invalid("unknown_section", detail, field="sections")
    setting = text.strip()
    if setting.lower() in (ON, OFF):
        return setting.lower()
    feature = setting.removeprefix(FEATURE_PREFIX).strip()
    if not setting.startswith(FEATURE_PREFIX) or not _FEATURE.fullmatch(feature):
        detail = f"Set {section} to on, off, or feature: and a feature's name, such as feature:{section}."
        raise Invalid("invalid_section", detail, field=f"sections.{section}")
    return FEATURE_PREFIX + feature


def edited(
    branding: Branding,
    *,
    name: str | None = None,
    color: str | None = None,
    bench_word: str | None = None,
    sections: Mapping[str, str] | None = None,
    support_url: str | None = None,
    terms_url: str | None = None,
    privacy_url: str | None = None,
) -> Branding:
    """Applies what is not None, and saves nothing. An empty link is removed, and sections not named stay as set."""
    if name is not None:
        branding.name = clean_line(name, field="name")
    if color is not None:
        branding.color = _clean_color(color)
    if bench_word is not None:
        branding.bench_word = clean_choice(bench_word, BenchWord.values, field="benchWord")
    for field, url in {"support_url": support_url, "terms_url": terms_url, "privacy_url": privacy_url}.items():
        if url is not None:
            setattr(branding, field, _clean_link(url, to_camel(field)))
    merged = branding.sections | {key: _clean_setting(key, text) for key, text in (sections or {}).items()}
    branding.sections = {section: setting for section, setting in merged.items() if setting != ON}
    return branding


def branding_for(actor: Actor) -> Branding:
    actor.require_operator()
    return stored_branding()


def _locked(actor: Actor) -> Branding:
    actor.require_operator()
    lock_hub()
    return stored_branding()


def _save(actor: Actor, branding: Branding, before: Mapping[str, Any]) -> Branding:
    branding.save()
    forget_branding()
    audit.record_change(actor, "branding.updated", branding, before, branding_data(branding))
    return branding


@transaction.atomic
def update_branding(actor: Actor, **changes: Any) -> Branding:
    """Takes what `edited` does."""
    branding = _locked(actor)
    before = branding_data(branding)
    _save(actor, edited(branding, **changes), before)
    # Customers see the root's name too. One that an operator chose separately stays.
    root = Tenant.objects.root()
    if root and root.name == before["name"] != branding.name:
        update_tenant(enter(actor, root.id), name=branding.name)
    return branding


@transaction.atomic
def set_logo(actor: Actor, file: IO[bytes] | None) -> Branding:
    """None removes it."""
    branding = _locked(actor)
    before = branding_data(branding)
    branding.logo, branding.logo_type, branding.logo_digest = b"", "", ""
    if file is not None:
        branding.logo = content = file.read(MAX_LOGO_KIB * 1024 + 1)
        branding.logo_type, branding.logo_digest = logo_type(content), hashlib.sha256(content).hexdigest()[:16]
    return _save(actor, branding, before)
