"""Nothing here has a foreign key to an event, so that deleting a room deletes its events in one statement."""

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q

from sharing.models import Workbench
from tenancy.ids import IdField, KeyField
from tenancy.models import Record

MAX_KEY_LENGTH = 100


class EventKind(models.TextChoices):
    MESSAGE = "chat.message"
    EDITED = "chat.edited"
    DELETED = "chat.deleted"
    SETTINGS = "chat.settings"
    BLOCK_RESPONSE = "chat.block-response"


class Event(Record):
    """An entry in a room's log, from which both its messages and its stream are read."""

    id = IdField("msg")
    workbench = models.ForeignKey(Workbench, models.CASCADE, related_name="+", db_index=False)
    number = models.BigIntegerField()
    kind = models.CharField(max_length=19, choices=EventKind)
    data = models.JSONField(encoder=DjangoJSONEncoder)
    # The message whose thread this is in. Only the owning bench sees such an event.
    thread_id = KeyField(max_length=32, null=True)
    # The message that an edit, a deletion or a response is about.
    message_id = KeyField(max_length=32, null=True)
    # How many messages outside threads the room had, this one included. Empty for any other event.
    position = models.BigIntegerField(null=True)
    person = KeyField(max_length=32)
    client_id = KeyField(max_length=MAX_KEY_LENGTH, null=True)
    reply_count = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["workbench", "number"], name="one_event_each"),
            models.UniqueConstraint(
                fields=["workbench", "person", "client_id"],
                condition=Q(client_id__isnull=False),
                name="one_message_a_client_id",
            ),
        ]
        indexes = [
            models.Index(fields=["thread_id", "number"], condition=Q(thread_id__isnull=False), name="event_replies"),
            models.Index(fields=["workbench", "number"], condition=Q(reply_count__gt=0), name="event_threads"),
            models.Index(fields=["person", "id"], name="event_authors"),
            models.Index(fields=["message_id"], condition=Q(message_id__isnull=False), name="event_subjects"),
        ]

    @property
    def deleted(self) -> bool:
        return "deletedAt" in self.data


class Typing(Record):
    """Carries "is typing" to the other workers. Nothing reads it after a few seconds."""

    workbench = models.ForeignKey(Workbench, models.CASCADE, related_name="+", db_index=False)
    person = KeyField(max_length=32)
    number = models.BigIntegerField()
    sender = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workbench", "person"], name="one_typing_each")]


class ReadState(models.Model):
    workbench = models.ForeignKey(Workbench, models.CASCADE, related_name="+")
    person = KeyField(max_length=32)
    last_seen_id = KeyField(max_length=32, null=True)
    position = models.BigIntegerField(default=0)
    # Their own messages after that position, which are not unread.
    posted_since = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "workbench"], name="one_read_state_each")]


class ThreadState(models.Model):
    """One person's place in a thread that they are in."""

    workbench = models.ForeignKey(Workbench, models.CASCADE, related_name="+")
    thread_id = KeyField(max_length=32)
    person = KeyField(max_length=32)
    unread = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["thread_id", "person"], name="one_thread_state_each")]
        indexes = [models.Index(fields=["person", "workbench"], condition=Q(unread__gt=0), name="unread_threads")]


class Answer(Record):
    """One person's response to a poll or a question."""

    id = IdField("ans")
    workbench = models.ForeignKey(Workbench, models.CASCADE, related_name="+")
    message_id = KeyField(max_length=32)
    block_id = KeyField(max_length=MAX_KEY_LENGTH)
    person = KeyField(max_length=32)
    sender = models.JSONField()
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["message_id", "block_id", "person"], name="one_answer_each")]
        indexes = [models.Index(fields=["person", "id"], name="answer_authors")]


class DeletedAuthor(Record):
    """A deleted account whose name may still be on something that they wrote."""

    person = KeyField(max_length=32, primary_key=True)


class Blob(Record):
    class Use(models.TextChoices):
        ARRIVING = "arriving"
        UNPOSTED = "unposted"
        THREAD = "thread"
        ROOM = "room"

    id = IdField("blb")
    # The row outlives its room, and comes before its file, so that pruning always finds a file that nothing needs.
    workbench = models.ForeignKey(Workbench, models.SET_NULL, null=True, related_name="blobs")
    name = models.CharField(max_length=255)
    content_type = models.CharField(max_length=255)
    size = models.PositiveIntegerField()
    use = models.CharField(max_length=8, choices=Use, default=Use.UNPOSTED)
    # How many parts of messages, and of replies, hold it. The file goes with the last of them.
    in_messages = models.PositiveIntegerField(default=0, db_default=0)
    in_replies = models.PositiveIntegerField(default=0, db_default=0)

    @property
    def path(self) -> str:
        return f"blobs/{self.id[-2:]}/{self.id}"
