"""Takes in password hashes that another system made. Django replaces each with its own at the first sign-in."""

import base64
import re
from collections.abc import Callable

import bcrypt
from django.contrib.auth import hashers

from tenancy.errors import Invalid
from tenancy.models.user import MAX_PASSWORD_HASH_LENGTH

# Anyone can make the hub check a password. Each of these costs about a second of one core.
MAX_PBKDF2_ITERATIONS = 3_000_000
MAX_BCRYPT_COST = 14
MAX_SCRYPT_WORK = 2**21
MAX_ARGON2_WORK_KIB = 2**20
MAX_ARGON2_LANES = 16
MAX_MEMORY_MIB = 256

_MIB = 1024 * 1024
_BCRYPT_BYTES = 72
_COUNT = r"[1-9][0-9]{0,11}"
_SALT = r"[!-#%-~]+"
_BASE64 = r"[A-Za-z0-9+/]"


class BcryptHasher(hashers.BCryptPasswordHasher):
    def encode(self, password: str, salt: bytes) -> str:  # type: ignore[override]
        # The system that made the hash dropped the rest in silence, where the library now refuses it.
        return f"{self.algorithm}${bcrypt.hashpw(password.encode()[:_BCRYPT_BYTES], salt).decode()}"


class ScryptHasher(hashers.ScryptPasswordHasher):
    # OpenSSL's default is 32 MiB, and it needs a little more than the hash's own memory.
    maxmem = 2 * MAX_MEMORY_MIB * _MIB


def _unknown() -> Invalid:
    detail = "That is not a whole password hash in a known form: bcrypt, Argon2, or Django's PBKDF2 or scrypt."
    return Invalid("invalid_password_hash", detail, field="passwordHash")


def _require_cheap(is_cheap: bool, limit: str) -> None:
    if not is_cheap:
        detail = f"That password hash costs too much to check. The most is {limit}."
        raise Invalid("password_hash_too_costly", detail, field="passwordHash")


def _pbkdf2(match: re.Match[str]) -> str:
    _require_cheap(int(match["iterations"]) <= MAX_PBKDF2_ITERATIONS, f"{MAX_PBKDF2_ITERATIONS:,} iterations")
    if len(match["hash"]) != {"sha256": 44, "sha1": 28}[match["digest"]]:
        raise _unknown()
    return match[0]


def _scrypt(match: re.Match[str]) -> str:
    n, r, p = (int(match[name]) for name in "nrp")
    is_cheap = n * r * p <= MAX_SCRYPT_WORK and 128 * (n + p) * r <= MAX_MEMORY_MIB * _MIB
    _require_cheap(is_cheap, f"{MAX_SCRYPT_WORK:,} for N * r * p, in {MAX_MEMORY_MIB} MiB")
    if n < 2 or n.bit_count() != 1 or n.bit_length() > 16 * r:
        raise _unknown()
    return match[0]


def _bcrypt(match: re.Match[str]) -> str:
    _require_cheap(int(match["cost"]) <= MAX_BCRYPT_COST, f"a cost of {MAX_BCRYPT_COST}")
    return f"{match['django'] or 'bcrypt$'}{match['bare']}"


def _is_base64(text: str) -> bool:
    return len(text) % 4 != 1 and base64.b64encode(base64.b64decode(text + "==")).decode().rstrip("=") == text


def _argon2(match: re.Match[str]) -> str:
    # Libraries write these in any order, and the reference one reads only its own.
    costs = {cost[0]: int(cost[2:]) for cost in match["costs"].split(",")}
    if len(costs) != 3 or costs["m"] < 8 * costs["p"] or not (_is_base64(match["salt"]) and _is_base64(match["hash"])):
        raise _unknown()
    m, t, p = (costs[name] for name in "mtp")
    # Each pass starts a thread for each lane, so a pass has a cost however little memory it fills.
    is_cheap = m <= MAX_MEMORY_MIB * 1024 and max(m, 4096) * t <= MAX_ARGON2_WORK_KIB and p <= MAX_ARGON2_LANES
    _require_cheap(is_cheap, f"{MAX_MEMORY_MIB} MiB, 1 GiB over all passes, and {MAX_ARGON2_LANES} lanes")
    return f"argon2${match['variety']}{match['version'] or ''}$m={m},t={t},p={p}${match['salt']}${match['hash']}"


_FORMS: dict[str, Callable[[re.Match[str]], str]] = {
    rf"pbkdf2_(?P<digest>sha256|sha1)\$(?P<iterations>{_COUNT})\${_SALT}\$(?P<hash>{_BASE64}+=)": _pbkdf2,
    rf"scrypt\$(?P<n>{_COUNT})\${_SALT}\$(?P<r>{_COUNT})\$(?P<p>{_COUNT})\${_BASE64}{{86}}==": _scrypt,
    (
        r"(?P<django>bcrypt\$|bcrypt_sha256\$)?"
        r"(?P<bare>\$2[aby]\$(?P<cost>0[4-9]|[123][0-9])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31})"
    ): _bcrypt,
    (
        rf"(?:argon2)?\$(?P<variety>argon2(?:id|i|d))(?P<version>\$v=1[69])?"
        rf"\$(?P<costs>[mtp]={_COUNT},[mtp]={_COUNT},[mtp]={_COUNT})"
        rf"\$(?P<salt>{_BASE64}{{11,}})=*\$(?P<hash>{_BASE64}{{22,}})=*"
    ): _argon2,
}


def clean_password_hash(text: str | None) -> str | None:
    """As Django stores it. None for a blank, and for Django's mark of an account with no password."""
    text = (text or "").strip()
    if not text or re.fullmatch(r"!(?:[A-Za-z0-9]{40})?", text):
        return None
    if len(text) + len("argon2") <= MAX_PASSWORD_HASH_LENGTH:
        for pattern, stored_form in _FORMS.items():
            if match := re.fullmatch(pattern, text):
                return stored_form(match)
    raise _unknown()
