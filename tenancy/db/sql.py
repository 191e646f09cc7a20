"""Runs the few hand-written reads that sit on the path of every request."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, cast

from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models.expressions import RawSQL
from django.utils import timezone

Params = Mapping[str, Any] | Sequence[Any]

MAX_KEPT_CURSORS = 100


@cache
def on_postgresql() -> bool:
    """Otherwise on SQLite."""
    return connections[DEFAULT_DB_ALIAS].vendor == "postgresql"


def execute_prepared(sql: str, params: Params, *, binary: bool = False) -> CursorWrapper:
    """Runs a statement that PostgreSQL plans once per connection. `binary` makes times far cheaper to read."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":
        cursor = connection.cursor()
        cursor.execute(_in_sqlites_words(sql), _for_sqlite(params))
        return cursor
    sql, names = numbered(sql)
    params = [params[name] for name in names] if isinstance(params, Mapping) else params
    sql, kept = _kept_cursor(connection, sql, binary)
    # Django's wrappers keep its logging and its error types.
    cursor = connection.make_debug_cursor(kept) if connection.queries_logged else connection.make_cursor(kept)
    cursor.execute(sql, params)
    return cursor


def fetch_prepared(sql: str, params: Params, *, binary: bool = False) -> list[tuple[Any, ...]]:
    """On both databases write `string_agg`, and for `as_array`, `= ANY(%s)` or `unnest(CAST(%s AS text[])) value`."""
    return cast(list[tuple[Any, ...]], execute_prepared(sql, params, binary=binary).fetchall())


def fetch_planned_anew(sql: str, params: Params) -> list[tuple[Any, ...]]:
    """Like `fetch_prepared`, for a table that grows faster than PostgreSQL would renew the plan."""
    if not on_postgresql():
        return fetch_prepared(sql, params)
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, params)
        return cast(list[tuple[Any, ...]], cursor.fetchall())


def as_array(texts: Iterable[str]) -> str:
    """psycopg would take a list, but looks up its adapters anew each time."""
    if not on_postgresql():
        return json.dumps(list(texts))
    return "{" + ",".join(['"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in texts]) + "}"


@contextmanager
def _without_jit() -> Iterator[None]:
    """For a statement that PostgreSQL thinks costly enough to compile. Behind a pooler, JIT is not off already."""
    connection = connections[DEFAULT_DB_ALIAS]
    if not connection.settings_dict.get("POOLED"):
        yield
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL jit = off")
        yield


def one_row(columns: Iterable[str]) -> str:
    """A SELECT of text parameters, each under its own name."""
    return "SELECT " + ", ".join(f"CAST(%({name})s AS text) AS {name}" for name in columns)


def for_each_row(columns: Iterable[str], select_from: Callable[[str], str]) -> str:
    """Repeats a SELECT of at most one row for each of the rows given to `fetch_for_rows`.

    `select_from` is handed a SELECT of the columns and of their `place`, like that of `one_row`.
    """
    if not on_postgresql():
        values = ", ".join(f"json_extract(value, '$[{index}]') AS {name}" for index, name in enumerate(columns))
        return select_from(f"SELECT key AS place, {values} FROM json_each(%(rows)s)")
    values = ", ".join(f"value ->> {index} AS {name}" for index, name in enumerate(columns))
    elements = "jsonb_array_elements(CAST(CAST(%(rows)s AS text) AS jsonb)) WITH ORDINALITY AS e(value, number)"
    # LIMIT keeps the planner to index look-ups, where it would otherwise hash whole tables.
    one = f"{select_from('SELECT s.*')} LIMIT 1"
    return f"SELECT one.* FROM (SELECT number - 1 AS place, {values} FROM {elements}) s, LATERAL ({one}) one"


def fetch_for_rows(sql: str, rows: Sequence[Sequence[str | None]]) -> list[tuple[Any, ...]]:
    """Runs a statement that `for_each_row` built. It may also use the parameter `now`."""
    if not rows:
        return []
    with _without_jit():
        return fetch_prepared(sql, {"rows": json.dumps(rows), "now": timezone.now()})


def among(ids: Iterable[str]) -> RawSQL:
    """For `__in`: one parameter, however many there are."""
    source = "unnest(CAST(%s AS text[])) value" if on_postgresql() else "json_each(%s)"
    return RawSQL(f"SELECT value FROM {source}", [as_array(ids)])


@lru_cache(maxsize=1024)
def numbered(sql: str) -> tuple[str, tuple[str, ...]]:
    """With PostgreSQL's own `$1`, and the names in that order. psycopg would parse a long statement on every run."""
    numbers: dict[str, int] = {}

    def number(match: re.Match[str]) -> str:
        return "%" if match[0] == "%%" else f"${numbers.setdefault(match[1] or str(len(numbers)), len(numbers) + 1)}"

    return re.sub(r"%%|%(?:\((\w+)\))?s", number, sql), tuple(numbers)


def _kept_cursor(connection: Any, sql: str, binary: bool) -> tuple[str, Any]:
    """psycopg skips looking up adapters when a cursor is given the very string that it ran last."""
    cursors = vars(connection).setdefault("kept_cursors", {})
    kept: tuple[str, Any] | None = cursors.get((sql, binary))
    if kept is None or kept[1].connection is not connection.connection:
        connection.ensure_connection()
        if len(cursors) >= MAX_KEPT_CURSORS:
            cursors.clear()
        # Django's own cursors bind on the client, and so cannot be prepared. psycopg is reached through the
        # connection, so that commands on SQLite start without importing it.
        cursor = connection.Database.RawCursor(connection.connection)
        if binary:
            cursor.format = connection.Database.pq.Format.BINARY
        kept = cursors[sql, binary] = (sql, cursor)
    return kept


@lru_cache(maxsize=256)
def _in_sqlites_words(sql: str) -> str:
    sql = re.sub(r"unnest\(CAST\((\S+) AS text\[\]\)\) value", r"json_each(\1)", sql)
    return sql.replace("= ANY(%s)", "IN (SELECT value FROM json_each(%s))").replace("string_agg(", "group_concat(")


def _for_sqlite(params: Params) -> Any:
    def adapt(value: Any) -> Any:
        operations = connections[DEFAULT_DB_ALIAS].ops
        return operations.adapt_datetimefield_value(value) if isinstance(value, datetime) else value

    if isinstance(params, Mapping):
        return {name: adapt(value) for name, value in params.items()}
    return [adapt(value) for value in params]
