"""Encrypts secrets at rest."""

import base64
from functools import lru_cache

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings

from tenancy.errors import Conflict

_ENCRYPTED = "fernet:"
_PLAIN = "plain:"


@lru_cache
def _cipher(keys: tuple[str, ...]) -> MultiFernet:
    derived = (HKDF(SHA256(), 32, salt=None, info=b"workbench secrets").derive(key.encode()) for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])


def seal(secret: str) -> str:
    if settings.HUB.allow_plaintext_secrets:
        return _PLAIN + secret
    return _ENCRYPTED + _cipher(settings.HUB.encryption_keys).encrypt(secret.encode()).decode()


def unseal(stored: str) -> str:
    if stored.startswith(_PLAIN):
        return stored.removeprefix(_PLAIN)
    try:
        return _cipher(settings.HUB.encryption_keys).decrypt(stored.removeprefix(_ENCRYPTED)).decode()
    except InvalidToken:
        raise Conflict(
            "wrong_encryption_key",
            "This secret was encrypted with another key. Add that key to WORKBENCH_OLD_ENCRYPTION_KEYS.",
        ) from None
