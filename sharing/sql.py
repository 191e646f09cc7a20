"""Passes a list of any length as one parameter, so that one prepared statement serves every length."""

from collections.abc import Iterable, Sequence

from django.db import connection
from django.db.models.expressions import RawSQL

from tenancy.rest.encoding import dumps


def rows_from(parameter: str, width: int) -> str:
    """A SELECT of text columns, from a parameter that `as_rows` made."""
    if connection.vendor == "sqlite":
        columns = ", ".join(f"json_extract(value, '$[{index}]')" for index in range(width))
        return f"SELECT {columns} FROM json_each({parameter})"
    columns = ", ".join(f"value ->> {index}" for index in range(width))
    return f"SELECT {columns} FROM jsonb_array_elements(CAST(CAST({parameter} AS text) AS jsonb))"


def as_rows(rows: Iterable[Sequence[str | None]]) -> str:
    return dumps(list(rows)).decode()


def among(ids: Iterable[str]) -> RawSQL:
    """For `__in`."""
    return RawSQL(rows_from("%s", 1), [as_rows([id_] for id_ in ids)])
