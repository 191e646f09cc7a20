"""Encrypts secrets at rest, and knows every column that holds one."""

import base64
from collections.abc import Collection
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from django.apps import apps
from django.conf import settings
from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

from tenancy.errors import Conflict

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet

_ENCRYPTED = "fernet:"
_PLAIN = "plain:"

_Set = TypeVar("_Set", contravariant=True)
_Get = TypeVar("_Get", covariant=True)


@lru_cache
def _cipher(keys: tuple[str, ...]) -> "MultiFernet":
    # Models import this module, and most commands never touch a secret.
    from cryptography.fernet import Fernet, MultiFernet
    from cryptography.hazmat.primitives.hashes import SHA256
    from cryptography.hazmat.primitives.kdf.hkdf import HKDF

    derived = (HKDF(SHA256(), 32, salt=None, info=b"workbench secrets").derive(key.encode()) for key in keys)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(key)) for key in derived])


def _decrypt(stored: str, keys: tuple[str, ...]) -> str | None:
    from cryptography.fernet import InvalidToken

    try:
        return _cipher(keys).decrypt(stored.removeprefix(_ENCRYPTED).encode()).decode()
    except InvalidToken:
        return None


def seal(secret: str) -> str:
    if settings.HUB.allow_plaintext_secrets:
        return _PLAIN + secret
    return encrypt(secret)


def encrypt(secret: str) -> str:
    """Like `seal`, whatever ALLOW_PLAINTEXT_SECRETS says."""
    return _ENCRYPTED + _cipher(settings.HUB.encryption_keys).encrypt(secret.encode()).decode()


def unseal(stored: str) -> str:
    if stored.startswith(_PLAIN):
        return stored.removeprefix(_PLAIN)
    secret = _decrypt(stored, settings.HUB.encryption_keys)
    if secret is None:
        raise Conflict(
            "wrong_encryption_key",
            "This secret was encrypted with another key. Add that key to WORKBENCH_OLD_ENCRYPTION_KEYS.",
        )
    return secret


def is_under_present_key(stored: str) -> bool:
    return stored.startswith(_ENCRYPTED) and _decrypt(stored, settings.HUB.encryption_keys[:1]) is not None


class SealedField(models.TextField[_Set, _Get]):
    """Holds what `seal` returns, or nothing. It never decrypts by itself, and `rotate-keys` finds it on any model."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("editable", False)
        super().__init__(*args, **kwargs)

    def get_db_prep_save(self, value: Any, connection: BaseDatabaseWrapper) -> Any:
        if isinstance(value, str) and value and not value.startswith((_ENCRYPTED, _PLAIN)):
            raise ValueError(f"{self} takes only what seal() returns.")
        return super().get_db_prep_save(value, connection)


class SealedColumn(NamedTuple):
    model: type[models.Model]
    name: str
    # For a JSON object: its keys that hold a sealed text, or a list of them.
    keys: Collection[str] = ()


_json_columns: dict[tuple[str, str], Collection[str]] = {}


def register_sealed_json(model: str, column: str, *, keys: Collection[str]) -> None:
    """Tells `rotate-keys` of secrets inside a JSON column. Call it where every command passes, such as `ready()`.

    register_sealed_json("mfa.Authenticator", "data", keys=["secret", "seed", "migrated_codes"])
    """
    _json_columns[model, column] = keys


def sealed_columns() -> list[SealedColumn]:
    fields = [
        SealedColumn(model, field.name)
        for model in apps.get_models()
        for field in model._meta.local_fields
        if isinstance(field, SealedField)
    ]
    return fields + [SealedColumn(apps.get_model(model), name, keys) for (model, name), keys in _json_columns.items()]
