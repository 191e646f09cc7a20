from typing import Any

import django.utils.timezone
from django.db import migrations, models

import tenancy.ids
from sharing.chat.deleted_authors import without_name


def erase_names(apps: Any, schema_editor: Any) -> None:
    """Of the accounts that are already deleted."""
    account = apps.get_model("tenancy", "User").objects.filter(id=models.OuterRef("person"))
    deleted = models.Q(~models.Exists(account), person__startswith="usr_")
    messages = apps.get_model("chat", "Event").objects.filter(deleted, kind="chat.message")
    messages.update(**without_name("data", "sender", "name"))
    apps.get_model("chat", "Answer").objects.filter(deleted).update(**without_name("sender", "name"))


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0001_initial"),
        ("sharing", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="DeletedAuthor",
            fields=[
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("person", tenancy.ids.KeyField(max_length=32, primary_key=True, serialize=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddIndex(
            model_name="answer",
            index=models.Index(fields=["person", "id"], name="answer_authors"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["person", "id"], name="event_authors"),
        ),
        migrations.RunPython(erase_names, migrations.RunPython.noop),
    ]
