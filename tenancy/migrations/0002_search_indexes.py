"""Trigram indexes, by which PostgreSQL finds a few letters inside a name or an address without reading them all."""

import logging
from typing import Any

from django.db import DatabaseError, migrations, transaction

# Each is what `contains` or `icontains` compares.
INDEXES = {
    "user_email_letters": ("tenancy_user", "email"),
    "user_name_letters": ("tenancy_user", "upper(name)"),
    "tenant_slug_letters": ("tenancy_tenant", "slug"),
    "tenant_name_letters": ("tenancy_tenant", "upper(name)"),
}


def add_indexes(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor != "postgresql":
        return
    try:
        with transaction.atomic():
            schema_editor.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            for name, (table, text) in INDEXES.items():
                schema_editor.execute(f"CREATE INDEX IF NOT EXISTS {name} ON {table} USING gin ({text} gin_trgm_ops)")
    except DatabaseError as error:
        # Searches give the same answers without them, so a role that may add no extension can still run a hub.
        logging.getLogger(__name__).warning("Large searches will be slow without pg_trgm: %s", error)


class Migration(migrations.Migration):
    dependencies = [("tenancy", "0001_initial")]

    operations = [migrations.RunPython(add_indexes, migrations.RunPython.noop)]
