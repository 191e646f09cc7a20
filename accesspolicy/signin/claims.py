"""Reads a person from what an OpenID Connect provider says in its ID token and its userinfo."""

from dataclasses import dataclass
from typing import Any

from tenancy.errors import Refusal
from tenancy.text.addresses import normal_address
from tenancy.text.cleaning import MAX_NAME_LENGTH, clean_person_name

Claims = dict[str, Any]

_GOOGLE_ISSUERS = ("https://accounts.google.com", "accounts.google.com")
_GMAIL = ("@gmail.com", "@googlemail.com")
# The second is Entra's: the owner of the address's domain has verified it.
_VERIFYING_CLAIMS = ("email_verified", "xms_edov")


@dataclass(frozen=True)
class Profile:
    address: str | None
    verified: bool
    name: str
    # The provider did not merely keep silent: it does not stand behind the address.
    disowned: bool


def _text(claims: Claims, name: str) -> str:
    value = claims.get(name)
    return value.strip() if isinstance(value, str) else ""


def _name(claims: Claims) -> str:
    name = _text(claims, "name") or f"{_text(claims, 'given_name')} {_text(claims, 'family_name')}"
    try:
        return clean_person_name(name.strip()[:MAX_NAME_LENGTH])
    except Refusal:
        return ""


def read_profile(provider_id: str, id_token: Claims, userinfo: Claims) -> Profile:
    claims = {name: value for source in (id_token, userinfo) for name, value in source.items() if value}
    address = normal_address(_text(claims, "email"))
    # A source that names another address says nothing about this one.
    sources = [one for one in (id_token, userinfo) if normal_address(_text(one, "email")) == address]
    answers = [str(one[name]).lower() for one in sources for name in _VERIFYING_CLAIMS if one.get(name) is not None]
    verified = bool(address and answers) and all(answer in ("true", "1") for answer in answers)
    by_google = provider_id == "google" or id_token.get("iss") in _GOOGLE_ISSUERS
    if address and by_google:
        # Google checks an outside address once, and goes on calling it verified after the mailbox changes hands.
        verified = verified and bool(_text(claims, "hd") or address.endswith(_GMAIL))
    return Profile(address, verified, _name(claims), disowned=not verified and (by_google or bool(answers)))
