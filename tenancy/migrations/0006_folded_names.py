from typing import Any

from django.db import migrations

from tenancy.text.search import FoldedField, refold


def fold_names(apps: Any, schema_editor: Any) -> None:
    for model, field in [("User", "folded_name"), ("Tenant", "folded_name"), ("Membership", "folded_agent_name")]:
        refold(apps.get_model("tenancy", model), field, schema_editor.connection)


class Migration(migrations.Migration):
    dependencies = [("tenancy", "0005_cleanups")]

    operations = [
        migrations.AddField("user", "folded_name", FoldedField("name")),
        migrations.AddField("tenant", "folded_name", FoldedField("name")),
        migrations.AddField("membership", "folded_agent_name", FoldedField("agent_name")),
        migrations.RunPython(fold_names, migrations.RunPython.noop),
    ]
