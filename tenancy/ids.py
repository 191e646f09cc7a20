"""Random ids with a type prefix, such as `tnt_f49c…`."""

import re
import secrets
from collections.abc import Sequence
from typing import Any, TypeVar

from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper

_Set = TypeVar("_Set", contravariant=True)
_Get = TypeVar("_Get", covariant=True)

_prefixes: set[str] = set()


def looks_like_id(text: str) -> bool:
    match = re.fullmatch(r"([a-z]+)_[0-9a-z]+", text.lower())
    return match is not None and match[1] in _prefixes


def _new_id(prefix: str) -> str:
    # A letter first: in a URL, Django's admin reads `_23` as an escaped "#", and would look for another row.
    return f"{prefix}_{0b11 << 94 | secrets.randbits(94):x}"


class KeyField(models.CharField[_Set, _Get]):
    """ASCII text that is only ever compared whole."""

    def db_type(self, connection: BaseDatabaseWrapper) -> str | None:
        if connection.vendor == "postgresql":
            # Byte order is the fastest, and spares the second `LIKE` index that Django adds to a `varchar`.
            return f'character varying({self.max_length}) COLLATE "C"'
        return super().db_type(connection)


class IdField(KeyField[_Set, _Get]):
    """A primary key of 94 random bits."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        _prefixes.add(prefix)
        super().__init__(primary_key=True, max_length=32, editable=False, default=lambda: _new_id(prefix))

    def deconstruct(self) -> tuple[str, str, Sequence[Any], dict[str, Any]]:
        name, path, _, _ = super().deconstruct()
        return name, path, [self.prefix], {}
