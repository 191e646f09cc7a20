"""Reads a bounded number of bytes at a time, however large the rows are. The database weighs them first."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any, TypeVar

from django.db.models import BinaryField, Func, IntegerField, JSONField, Q, QuerySet, TextField, Value

Row = TypeVar("Row")

PAGE_BYTES = 1024 * 1024
CHUNK_BYTES = 256 * 1024
CHUNK_ROWS = 500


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


def _within(weighed: list[tuple[Any, ...]], budget: int) -> int:
    """How many of the rows fit, and never none. The last value of each is its size."""
    for count, row in enumerate(weighed):
        budget -= row[-1]
        if budget < 0:
            return max(count, 1)
    return len(weighed)


def fitting(rows: QuerySet[Any, Any], limit: int, budget: int = PAGE_BYTES) -> int:
    """The limit, lowered if that many of these ordered rows would exceed the budget."""
    weight = _weight(rows)
    if weight is None or limit == 1:
        return limit
    weighed = list(rows.prefetch_related(None).values_list("pk", weight)[:limit])
    count = _within(weighed, budget)
    return count if count < len(weighed) else limit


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
    weight, limit = _weight(rows) or Value(0), CHUNK_ROWS
    while weighed := list(remaining.prefetch_related(None).values_list(*order, weight)[:limit]):
        count = _within(weighed, CHUNK_BYTES)
        last = weighed[count - 1][:-1]
        yield from remaining.filter(_beyond(order, last, "lt", inclusive=True))
        if count == len(weighed) < limit:
            return
        remaining, limit = ordered.filter(_beyond(order, last, "gt")), min(2 * count, CHUNK_ROWS)
