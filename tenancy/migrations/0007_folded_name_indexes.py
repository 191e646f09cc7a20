"""The trigram indexes that searches use. Those of names move to their folded copies."""

import logging
from typing import Any

from django.db import DatabaseError, migrations, transaction

STATEMENTS = [
    "CREATE EXTENSION IF NOT EXISTS pg_trgm",
    "DROP INDEX IF EXISTS user_name_letters, tenant_name_letters",
    "CREATE INDEX IF NOT EXISTS user_folded_letters ON tenancy_user USING gin (folded_name gin_trgm_ops)",
    "CREATE INDEX IF NOT EXISTS tenant_folded_letters ON tenancy_tenant USING gin (folded_name gin_trgm_ops)",
    "CREATE INDEX IF NOT EXISTS user_email_letters ON tenancy_user USING gin (upper(email) gin_trgm_ops)",
    "CREATE INDEX IF NOT EXISTS tenant_slug_letters ON tenancy_tenant USING gin (upper(slug) gin_trgm_ops)",
]


def add_indexes(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor != "postgresql":
        return
    try:
        with transaction.atomic():
            for statement in STATEMENTS:
                schema_editor.execute(statement)
    except DatabaseError as error:
        logging.getLogger(__name__).warning("Large searches will be slow without pg_trgm: %s", error)


class Migration(migrations.Migration):
    dependencies = [("tenancy", "0006_folded_names")]

    operations = [migrations.RunPython(add_indexes, migrations.RunPython.noop)]
