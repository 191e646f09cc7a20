"""Runs the few hand-written reads that sit on the path of every request."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.postgresql.base import ServerBindingCursor


def fetch_prepared(sql: str, params: Mapping[str, Any] | Sequence[Any]) -> list[tuple[Any, ...]]:
    """All rows of a statement that PostgreSQL plans once per connection. Write `string_agg` on both databases."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute(sql.replace("string_agg(", "group_concat("), _for_sqlite(params))
            return list(cursor.fetchall())
    connection.ensure_connection()
    # Django's own cursors bind on the client and so cannot be prepared. Its wrappers keep logging and error types.
    wrap = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
    with connection.wrap_database_errors, wrap(ServerBindingCursor(connection.connection)) as cursor:  # type: ignore[arg-type, call-arg]
        cursor.execute(sql, params)
        return list(cursor.fetchall())


def _for_sqlite(params: Mapping[str, Any] | Sequence[Any]) -> Any:
    def adapt(value: Any) -> Any:
        operations = connections[DEFAULT_DB_ALIAS].ops
        return operations.adapt_datetimefield_value(value) if isinstance(value, datetime) else value

    if isinstance(params, Mapping):
        return {name: adapt(value) for name, value in params.items()}
    return [adapt(value) for value in params]
