import django.db.models.deletion
from django.db import migrations, models

# As `sharing.chat.events` counts, near enough.
MEASURE_LOGS = """
UPDATE sharing_workbench SET log_bytes = (
    SELECT COALESCE(sum(400 + length(CAST(data AS text))), 0) FROM chat_event
    WHERE workbench_id = sharing_workbench.tenant_id)"""


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0001_initial"),
        ("sharing", "0001_initial"),
        ("tenancy", "0008_root_privacy_and_via"),
    ]

    operations = [
        migrations.AddField(
            model_name="workbench",
            name="log_bytes",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AlterField(
            model_name="trust",
            name="tenant",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="trusts", to="tenancy.tenant"
            ),
        ),
        migrations.RunSQL(MEASURE_LOGS, migrations.RunSQL.noop),
    ]
