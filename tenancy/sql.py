"""Runs the few hand-written reads that sit on the path of every request."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper


def prepared_cursor(connection: BaseDatabaseWrapper, *, binary: bool = False) -> CursorWrapper:
    """A cursor whose statements PostgreSQL plans once per connection. `binary` makes times far cheaper to read."""
    if connection.vendor == "sqlite":
        return connection.cursor()
    # By way of the connection, so that commands on SQLite start without importing psycopg.
    psycopg = connection.Database  # type: ignore[attr-defined]
    connection.ensure_connection()
    # Django's own cursors bind on the client and so cannot be prepared. Its wrappers keep logging and error types.
    cursor = psycopg.Cursor(connection.connection)
    if binary:
        cursor.format = psycopg.pq.Format.BINARY
    return connection.make_debug_cursor(cursor) if connection.queries_logged else connection.make_cursor(cursor)


def fetch_prepared(
    sql: str, params: Mapping[str, Any] | Sequence[Any], *, binary: bool = False
) -> list[tuple[Any, ...]]:
    """Write `string_agg` on both databases."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":
        sql, params = sql.replace("string_agg(", "group_concat("), _for_sqlite(params)
    with prepared_cursor(connection, binary=binary) as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())


def _for_sqlite(params: Mapping[str, Any] | Sequence[Any]) -> Any:
    def adapt(value: Any) -> Any:
        operations = connections[DEFAULT_DB_ALIAS].ops
        return operations.adapt_datetimefield_value(value) if isinstance(value, datetime) else value

    if isinstance(params, Mapping):
        return {name: adapt(value) for name, value in params.items()}
    return [adapt(value) for value in params]
