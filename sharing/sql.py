"""Pieces of the hand-written statements, valid on both databases."""

from collections.abc import Iterable, Sequence

from django.db import connection

from tenancy.db.tree import CHAIN_FROM
from tenancy.text.json import dumps


def lineage(tenant_id: str) -> str:
    """A SELECT of the `id` of a tenant and its ancestors."""
    return f"{CHAIN_FROM.format(start=tenant_id)} SELECT id FROM chain"


def rows_from(parameter: str, width: int) -> str:
    """A SELECT of text columns from one parameter, made by `as_rows`, so that one plan serves any number of rows."""
    if connection.vendor == "sqlite":
        columns = ", ".join(f"json_extract(value, '$[{index}]')" for index in range(width))
        return f"SELECT {columns} FROM json_each({parameter})"
    columns = ", ".join(f"value ->> {index}" for index in range(width))
    return f"SELECT {columns} FROM jsonb_array_elements(CAST(CAST({parameter} AS text) AS jsonb))"


def as_rows(rows: Iterable[Sequence[str | None]]) -> str:
    return dumps(list(rows)).decode()
