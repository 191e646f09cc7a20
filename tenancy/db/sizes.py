"""Reads a bounded number of bytes at a time, however large the rows are. The database weighs them first."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import connection
from django.db.models import BinaryField, F, Func, IntegerField, JSONField, Q, QuerySet, TextField
from django.db.models.expressions import RawSQL

Row = TypeVar("Row")

# Parsed, JSON can take thirty times as much.
PAGE_BYTES = CHUNK_BYTES = 256 * 1024
CHUNK_ROWS = 500

# The rows are chosen first and weighed one by one, so that the weighing stops where the budget does.
_FIRST_BEYOND = """
SELECT place FROM (
    SELECT count(*) OVER so_far AS place, sum(({size})) OVER so_far AS total
    FROM ({keys}) page WINDOW so_far AS (ROWS UNBOUNDED PRECEDING)) weighed
WHERE total > %s LIMIT 1"""


class Bytes(Func):
    template = "COALESCE(OCTET_LENGTH(CAST(%(expressions)s AS text)), 0)"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="COALESCE(LENGTH(CAST(%(expressions)s AS blob)), 0)")


def _long_columns(model: Any, joined: Any, prefix: str = "") -> Iterator[str]:
    for field in model._meta.concrete_fields:
        if isinstance(field, JSONField | TextField | BinaryField):
            yield prefix + field.name
    for name, further in joined.items() if isinstance(joined, dict) else ():
        yield from _long_columns(model._meta.get_field(name).related_model, further, f"{prefix}{name}__")


def _weight(rows: QuerySet[Any, Any]) -> Any:
    """None if no column is of unbounded length."""
    names, deferring = rows.query.deferred_loading
    columns = [
        name for name in _long_columns(rows.model, rows.query.select_related) if not (deferring and name in names)
    ]
    return reduce(add, map(Bytes, columns)) if columns else None


def fitting(rows: QuerySet[Any, Any], limit: int, budget: int = PAGE_BYTES) -> int:
    """The limit, lowered if that many of these ordered rows would exceed the budget, but never to none."""
    weight = _weight(rows)
    if weight is None or limit == 1:
        return limit
    try:
        keys, key_params = rows.values(page_key=F("pk"))[:limit].query.sql_with_params()
    except EmptyResultSet:
        return limit
    one = rows.model._base_manager.filter(pk=RawSQL("page.page_key", [])).order_by().values_list(weight)
    size, size_params = one.query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(_FIRST_BEYOND.format(size=size, keys=keys), [*size_params, *key_params, budget])
        beyond = cursor.fetchone()
    return max(int(beyond[0]) - 1, 1) if beyond else limit


def _beyond(order: tuple[str, ...], key: tuple[Any, ...], side: str, *, inclusive: bool = False) -> Q:
    """Compares (a, b) with a key, in a form that lets an index on `a` start at the right place."""
    first, *rest = order
    if not rest:
        return Q(**{f"{first}__{side}{'e' * inclusive}": key[0]})
    further = Q(**{f"{first}__{side}": key[0]}) | _beyond(tuple(rest), key[1:], side, inclusive=inclusive)
    return Q(**{f"{first}__{side}e": key[0]}) & further


def in_chunks(rows: QuerySet[Any, Row], *order: str) -> Iterator[Row]:
    """Every row, oldest first or by other columns that together are unique.

    Unlike `iterator()`, it keeps no cursor open, so it can pause for a slow reader and go on in another thread.
    """
    order = order or ("created_at", "pk")
    remaining = ordered = rows.order_by(*order)
    while True:
        count = fitting(remaining, CHUNK_ROWS, CHUNK_BYTES)
        keys = list(remaining.prefetch_related(None).values_list(*order)[: count + 1])
        if not keys:
            return
        last = keys[:count][-1]
        yield from remaining.filter(_beyond(order, last, "lt", inclusive=True))
        if len(keys) <= count:
            return
        remaining = ordered.filter(_beyond(order, last, "gt"))
