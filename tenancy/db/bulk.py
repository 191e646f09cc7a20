"""Writes rows of one model, without building the SQL each time."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

from tenancy.db.sql import execute_prepared
from tenancy.ids import IdField, KeyField
from tenancy.text.search import FoldedField

# Fields whose values psycopg takes as they are. Exact classes, since a subclass may seal or convert them.
_PLAIN = {
    FoldedField,
    IdField,
    KeyField,
    models.BooleanField,
    models.CharField,
    models.DateTimeField,
    models.EmailField,
    models.ForeignKey,
    models.PositiveIntegerField,
    models.TextField,
}


@lru_cache
def stored_fields(model: type[models.Model]) -> list[Any]:
    """The fields that one writes to the model's own table."""
    return [field for field in model._meta.local_concrete_fields if not getattr(field, "generated", False)]


@lru_cache(maxsize=256)
def _plan(model: type[models.Model], with_id: bool) -> tuple[str, list[Any]]:
    fields = [field for field in stored_fields(model) if with_id or field is not model._meta.auto_field]
    quote = connections[DEFAULT_DB_ALIAS].ops.quote_name
    return f"{quote(model._meta.db_table)} ({', '.join(quote(field.column) for field in fields)})", fields


def insert_all(rows: Sequence[models.Model]) -> None:
    """Like `bulk_create`, which spends most of its time building SQL, but numbered ids are not read back.

    Call it inside a transaction.
    """
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    table, fields = _plan(type(rows[0]), rows[0].pk is not None)
    postgres = connection.vendor == "postgresql"
    to_prepare = [(place, field) for place, field in enumerate(fields) if not (postgres and type(field) in _PLAIN)]
    folded = [field for field in fields if isinstance(field, FoldedField)]

    def values_of(row: models.Model) -> list[Any]:
        for field in folded:
            field.pre_save(row, add=True)
        values = [getattr(row, field.attname) for field in fields]
        for place, field in to_prepare:
            values[place] = field.get_db_prep_save(values[place], connection)
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
        return values

    insert = f"INSERT INTO {table} VALUES ({', '.join(['%s'] * len(fields))})"
    if len(rows) == 1:
        execute_prepared(insert, values_of(rows[0]))
        return
    with connection.cursor() as cursor:
        if postgres:
            with connection.wrap_database_errors, cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(values_of(row))
        else:
            cursor.executemany(insert, [values_of(row) for row in rows])


def update_row(row: models.Model, *names: str) -> None:
    """Like `save(update_fields=names)`, for fields that do nothing before a save."""
    connection, meta = connections[DEFAULT_DB_ALIAS], row._meta
    fields: list[Any] = [meta.get_field(name) for name in names]
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    values = [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]
    execute_prepared(f'UPDATE {meta.db_table} SET {columns} WHERE "{meta.pk.column}" = %s', [*values, row.pk])
