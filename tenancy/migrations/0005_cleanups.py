import django.utils.timezone
from django.db import migrations, models

import tenancy.ids


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0004_role_changed_at"),
    ]

    operations = [
        migrations.CreateModel(
            name="Cleanup",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("task", models.CharField(max_length=64)),
                ("state", models.JSONField()),
                ("customer_id", tenancy.ids.KeyField(max_length=32)),
                ("due_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="tenant",
            name="tenant_kind",
        ),
        migrations.AddField(
            model_name="tenant",
            name="shares_caps",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="token",
            name="paused",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddIndex(
            model_name="tenant",
            index=models.Index(fields=["parent", "kind"], name="tenant_kinds"),
        ),
        migrations.AddIndex(
            model_name="tenant",
            index=models.Index(condition=models.Q(("kind", "deleted")), fields=["id"], name="tenant_deleted"),
        ),
        migrations.AddConstraint(
            model_name="tenant",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind__in", ["bench", "workbench", "dm", "deleted"])), name="tenant_kind"
            ),
        ),
        migrations.AddIndex(
            model_name="cleanup",
            index=models.Index(fields=["customer_id", "due_at"], name="cleanup_order"),
        ),
    ]
