"""Each renewal and release leaves a dead entry in `leases_due`, which admission steps over until the next vacuum.

By default PostgreSQL waits until a fifth of the table is dead, so that cost would grow with the finished leases.
"""

from typing import Any

from django.db import migrations


def vacuum_often(apps: Any, schema_editor: Any) -> None:
    if schema_editor.connection.vendor == "postgresql":
        schema_editor.execute(
            "ALTER TABLE usage_lease SET "
            "(autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000, vacuum_index_cleanup = true)"
        )


class Migration(migrations.Migration):
    dependencies = [("usage", "0001_initial")]

    operations = [migrations.RunPython(vacuum_often, migrations.RunPython.noop)]
