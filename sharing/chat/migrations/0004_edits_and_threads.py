import django.db.models.deletion
from django.db import migrations, models

import tenancy.ids


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0003_storage"),
        ("sharing", "0003_declined_trust"),
    ]

    operations = [
        migrations.CreateModel(
            name="ThreadState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("thread_id", tenancy.ids.KeyField(max_length=32)),
                ("person", tenancy.ids.KeyField(max_length=32)),
                ("unread", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.AddField(
            model_name="blob",
            name="in_messages",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="blob",
            name="in_replies",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="event",
            name="message_id",
            field=tenancy.ids.KeyField(max_length=32, null=True),
        ),
        migrations.AlterField(
            model_name="event",
            name="kind",
            field=models.CharField(
                choices=[
                    ("chat.message", "Message"),
                    ("chat.edited", "Edited"),
                    ("chat.deleted", "Deleted"),
                    ("chat.settings", "Settings"),
                    ("chat.block-response", "Block Response"),
                ],
                max_length=19,
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("message_id__isnull", False)), fields=["message_id"], name="event_subjects"
            ),
        ),
        migrations.AddField(
            model_name="threadstate",
            name="workbench",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sharing.workbench"
            ),
        ),
        migrations.AddIndex(
            model_name="threadstate",
            index=models.Index(
                condition=models.Q(("unread__gt", 0)), fields=["person", "workbench"], name="unread_threads"
            ),
        ),
        migrations.AddConstraint(
            model_name="threadstate",
            constraint=models.UniqueConstraint(fields=("thread_id", "person"), name="one_thread_state_each"),
        ),
    ]
