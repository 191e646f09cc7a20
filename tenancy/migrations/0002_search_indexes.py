"""Trigram indexes, by which PostgreSQL finds a few letters inside a name or an address without reading them all."""

import logging
from typing import Any

from django.db import DatabaseError, migrations, transaction

COLUMNS = [("user", "email"), ("user", "name"), ("tenant", "slug"), ("tenant", "name")]
# On what `icontains` compares. PostgreSQL would use an index on the bare column for `=` too, at a great cost.
INDEX = "CREATE INDEX IF NOT EXISTS {0}_{1}_letters ON tenancy_{0} USING gin (upper({1}) gin_trgm_ops)"


def add_indexes(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor != "postgresql":
        return
    try:
        with transaction.atomic():
            schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            for table, column in COLUMNS:
                schema_editor.execute(INDEX.format(table, column))
    except DatabaseError as error:
        # Searches give the same answers without them, so a role that may add no extension can still run a hub.
        logging.getLogger(__name__).warning("Large searches will be slow without pg_trgm: %s", error)


class Migration(migrations.Migration):
    dependencies = [("tenancy", "0001_initial")]

    operations = [migrations.RunPython(add_indexes, migrations.RunPython.noop)]
