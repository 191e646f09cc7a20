"""Inserts many new rows of one model."""

from collections.abc import Sequence
from operator import attrgetter

from django.db import DEFAULT_DB_ALIAS, connections, models

from tenancy.ids import IdField, KeyField

# Below this, COPY's further round trip costs more than it saves.
COPY_FROM_ROWS = 20

# Fields whose values psycopg takes as they are. Exact classes, since a subclass may seal or convert them.
_PLAIN = {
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


def insert_all(rows: Sequence[models.Model]) -> None:
    """Like `bulk_create`, which spends most of its time preparing each value, but numbered ids are not read back."""
    if not rows:
        return
    connection, model = connections[DEFAULT_DB_ALIAS], type(rows[0])
    if connection.vendor != "postgresql" or len(rows) < COPY_FROM_ROWS:
        model._base_manager.bulk_create(rows)
        return
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    values_of = attrgetter(*(field.attname for field in fields))
    to_prepare = [(position, field) for position, field in enumerate(fields) if type(field) not in _PLAIN]
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    statement = f"COPY {quote(model._meta.db_table)} ({columns}) FROM STDIN"
    with connection.wrap_database_errors, connection.cursor() as cursor, cursor.copy(statement) as copy:
        for row in rows:
            values = list(values_of(row))
            for position, field in to_prepare:
                values[position] = field.get_db_prep_save(values[position], connection)
            copy.write_row(values)
            row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
