"""Fills in, for what is already stored, what deleting a message and marking a thread rely on."""

from typing import Any

from django.db import migrations
from django.db.models import F, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast


def fill(apps: Any, schema_editor: Any) -> None:
    events, blobs = apps.get_model("chat", "Event").objects, apps.get_model("chat", "Blob").objects
    events.filter(kind="chat.block-response").update(message_id=KT("data__messageId"))

    messages = events.filter(kind="chat.message")
    with_files = messages.alias(text=Cast("data", TextField())).filter(text__contains='"blobId"')
    for data, thread_id in with_files.values_list("data", "thread_id").iterator():
        counter = "in_replies" if thread_id else "in_messages"
        for part in data["parts"]:
            if part["kind"] == "file":
                blobs.filter(id=part["blobId"]).update(**{counter: F(counter) + 1})

    state = apps.get_model("chat", "ThreadState")
    starters = messages.filter(reply_count__gt=0).values_list("workbench_id", "id", "person")
    repliers = messages.filter(thread_id__isnull=False).values_list("workbench_id", "thread_id", "person")
    rows = starters.union(repliers)
    state.objects.bulk_create(
        (state(workbench_id=room, thread_id=thread, person=person) for room, thread, person in rows), batch_size=1000
    )


class Migration(migrations.Migration):
    dependencies = [("chat", "0004_edits_and_threads")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
