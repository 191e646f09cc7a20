"""Querysets whose SQL is built once. For a short read, building it costs more than running it."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import Expression, QuerySet

from tenancy.sql import fetch_prepared

Rows = TypeVar("Rows", bound=QuerySet[Any])


class Listing(Generic[Rows]):
    """A queryset that is not built yet, so that a caller can choose `fetch_compiled` over building it."""

    def __init__(self, build: Callable[..., Rows], **arguments: Any) -> None:
        self.build = build
        self.arguments = arguments

    def queryset(self) -> Rows:
        return self.build(**self.arguments)


class Parameter(Expression):
    """Stands in for an argument while a queryset is compiled."""

    def __init__(self, name: str, kind: type) -> None:
        super().__init__(models.DateTimeField() if kind is datetime else models.TextField())
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


@lru_cache(maxsize=512)
def _compile(build: Callable[..., QuerySet[Any, Any]], shape: tuple[tuple[str, Any], ...]) -> tuple[str, Sequence[Any]]:
    arguments = {name: Parameter(name, value) if value in (str, datetime) else value for name, value in shape}
    return build(**arguments).query.sql_with_params()


def fetch_compiled(build: Callable[..., QuerySet[Any, Any]], **arguments: Any) -> list[tuple[Any, ...]]:
    """The rows of `build(**arguments)`, a `values_list` of text, numbers and times.

    `build` gets a stand-in for each time and each non-empty text, so it may only test their truth and filter by them.
    It must depend on nothing but its arguments: not on the clock, and not on the database.
    """
    shape = tuple(
        (name, str if value and isinstance(value, str) else datetime if isinstance(value, datetime) else value)
        for name, value in arguments.items()
    )
    sql, slots = _compile(build, shape)
    rows = fetch_prepared(
        sql, [arguments[slot.name] if type(slot) is Parameter else slot for slot in slots], binary=True
    )
    if connections[DEFAULT_DB_ALIAS].vendor == "sqlite":
        return [tuple(cell.replace(tzinfo=UTC) if type(cell) is datetime else cell for cell in row) for row in rows]
    return rows
