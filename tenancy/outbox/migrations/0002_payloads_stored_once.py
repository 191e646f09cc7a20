import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import tenancy.ids

# Each stored delivery has a body of its own, with its own time, and keeps it byte for byte.
MOVE_STORED = (
    """INSERT INTO outbox_payload (id, created_at, body)
    SELECT id, created_at, envelope FROM outbox_delivery WHERE webhook_id IS NOT NULL""",
    "UPDATE outbox_delivery SET event_id = id, envelope = '' WHERE webhook_id IS NOT NULL",
    "UPDATE outbox_delivery SET failed_at = created_at WHERE failures > 0 AND state <> 'delivered'",
    """UPDATE outbox_webhook SET failing = TRUE WHERE (
        SELECT failed_at FROM outbox_delivery WHERE webhook_id = outbox_webhook.id AND attempts > 0
        ORDER BY created_at DESC LIMIT 1
    ) IS NOT NULL""",
)


class Migration(migrations.Migration):
    dependencies = [
        ("outbox", "0001_initial"),
    ]

    operations = [
        migrations.RenameField("delivery", "payload", "envelope"),
        migrations.AlterField("delivery", "envelope", models.TextField(blank=True)),
        migrations.AddField(
            model_name="delivery",
            name="failed_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="webhook",
            name="failing",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="Announcement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("key", tenancy.ids.KeyField(max_length=24)),
                ("size", models.PositiveIntegerField()),
                ("event_type", models.CharField(max_length=64)),
                ("tenant_id", tenancy.ids.KeyField(blank=True, max_length=32)),
                ("webhook_ids", models.TextField()),
            ],
            options={
                "indexes": [models.Index(fields=["tenant_id", "id"], name="announcement_turn")],
            },
        ),
        migrations.CreateModel(
            name="Backlog",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("key", tenancy.ids.KeyField(max_length=24)),
                ("size", models.PositiveIntegerField()),
                ("event_type", models.CharField(max_length=64)),
                ("tenant_id", tenancy.ids.KeyField(blank=True, max_length=32)),
                ("position", models.PositiveIntegerField()),
                (
                    "webhook",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="backlog",
                        to="outbox.webhook",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Payload",
            fields=[
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("id", tenancy.ids.KeyField(max_length=40, primary_key=True, serialize=False)),
                ("body", models.TextField()),
            ],
            options={
                "indexes": [models.Index(fields=["created_at"], name="payload_age")],
            },
        ),
        migrations.AddField(
            model_name="delivery",
            name="event",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="outbox.payload",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("next_attempt_at__isnull", False)),
                fields=["webhook", "tenant_id", "next_attempt_at"],
                name="delivery_turn",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("failed_at__isnull", False)),
                fields=["webhook", "state", "failed_at"],
                name="delivery_failed",
            ),
        ),
        migrations.AddIndex(
            model_name="backlog",
            index=models.Index(fields=["webhook", "tenant_id", "id"], name="backlog_turn"),
        ),
        migrations.RunSQL(MOVE_STORED, migrations.RunSQL.noop),
    ]
