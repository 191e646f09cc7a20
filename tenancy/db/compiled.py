"""Querysets whose SQL is built once. For a short read, building it costs more than running it."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import Expression, QuerySet

from tenancy.db.sql import fetch_prepared, on_postgresql

Rows = TypeVar("Rows", bound=QuerySet[Any])
Row = TypeVar("Row", bound=models.Model)


class Listing(Generic[Rows]):
    """A queryset that is not built yet, so that a caller can choose `fetch_compiled` over building it.

    One that is `filtered` must be built, since its best plan depends on what is looked for.
    """

    def __init__(self, build: Callable[..., Rows], *, filtered: bool, **arguments: Any) -> None:
        self.build = build
        self.filtered = filtered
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
def _compile(build: Callable[..., QuerySet[Any, Any]], shape: tuple[tuple[str, Any], ...]) -> tuple[str, Sequence[str]]:
    arguments = {name: Parameter(name, value) if value in (str, datetime) else value for name, value in shape}
    query = build(**arguments).query
    sql, slots = query.sql_with_params()
    # One plan serves every bench, and is made for an average one. Told the constants, and not told how many rows are
    # wanted, PostgreSQL walks the index in order and stops. Otherwise it may sort all of the largest bench.
    quote = connections[DEFAULT_DB_ALIAS].schema_editor().quote_value
    sql %= tuple("%s" if type(slot) is Parameter else quote(slot) for slot in slots)
    names = [slot.name for slot in slots if type(slot) is Parameter]
    return sql.replace(f"LIMIT {query.high_mark}", f"LIMIT (SELECT {query.high_mark})"), names


def fetch_compiled(build: Callable[..., QuerySet[Any, Any]], **arguments: Any) -> list[tuple[Any, ...]]:
    """The rows of `build(**arguments)`, a `values_list` of text, numbers and times.

    `build` gets a stand-in for each time and each non-empty text, so it may only test their truth and filter by them.
    It must depend on nothing but its arguments: not on the clock, and not on the database.
    """
    shape = tuple(
        (name, str if value and isinstance(value, str) else datetime if isinstance(value, datetime) else value)
        for name, value in arguments.items()
    )
    sql, names = _compile(build, shape)
    rows = fetch_prepared(sql, [arguments[name] for name in names], binary=True)
    if not on_postgresql():
        return [tuple(cell.replace(tzinfo=UTC) if type(cell) is datetime else cell for cell in row) for row in rows]
    return rows


def fetch_instances(build: Callable[..., QuerySet[Row]], **texts: str) -> list[Row]:
    """Like `fetch_compiled`, for a queryset of whole rows with no `select_related` and no annotation."""
    sql, names = _compile(build, tuple((name, str) for name in texts))
    model, attributes, converters = _columns(build, tuple(texts))
    connection, instances = connections[DEFAULT_DB_ALIAS], []
    for row in map(list, fetch_prepared(sql, [texts[name] for name in names])):
        for place, column, convert in converters:
            row[place] = convert(row[place], column, connection)
        instances.append(model.from_db(DEFAULT_DB_ALIAS, attributes, row))
    return instances


@lru_cache(maxsize=512)
def _columns(build: Callable[..., QuerySet[Any]], names: tuple[str, ...]) -> tuple[Any, list[str], list[Any]]:
    model, connection = build(**{name: Parameter(name, str) for name in names}).model, connections[DEFAULT_DB_ALIAS]
    columns = [field.cached_col for field in model._meta.concrete_fields]
    converters = [
        (place, column, convert)
        for place, column in enumerate(columns)
        for convert in [*connection.ops.get_db_converters(column), *column.get_db_converters(connection)]
    ]
    return model, [column.target.attname for column in columns], converters


def ids_in_tenant(table: str, column: str) -> str:
    """A SELECT for a table that is unique by tenant and `column`. It takes a tenant's id, then an `as_array`.

    Each value is looked up by itself. Given them all at once, a kept plan may read through the whole tenant.
    """
    source = "unnest(CAST(%s AS text[])) value" if on_postgresql() else "json_each(%s)"
    return f"SELECT (SELECT r.id FROM {table} r WHERE r.tenant_id = %s AND r.{column} = value) FROM {source}"
