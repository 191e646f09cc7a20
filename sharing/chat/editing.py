"""Edits and deletes messages. What they said before stays nowhere in the room's log."""

from django.db import transaction
from django.utils import timezone

from sharing.chat import blobs, messages
from sharing.chat.events import forget_events, next_event, publish, rewrite
from sharing.chat.models import Answer, Event, EventKind
from sharing.gate import Conversation
from tenancy import audit
from tenancy.errors import Conflict, Forbidden


def _locked(conversation: Conversation, message_id: str, kind: EventKind) -> tuple[Event, Event]:
    """The message, read under the room's lock, and the event that will announce its change."""
    event = next_event(conversation, kind)
    message = messages.message(conversation, message_id)
    event.message_id, event.thread_id = message.id, message.thread_id
    return message, event


def _about(message: Event) -> dict[str, str]:
    return {"messageId": message.id, **({"threadId": message.thread_id} if message.thread_id else {})}


@transaction.atomic
def edit_message(conversation: Conversation, message_id: str, *, text: str) -> Event:
    """Replaces all of its text. Files and blocks stay, so that a vote keeps its meaning."""
    conversation.require_write()
    message, event = _locked(conversation, message_id, EventKind.EDITED)
    if message.person != conversation.person:
        raise Forbidden("author_only", "Only its author can edit a message.")
    if message.deleted:
        raise Conflict("message_deleted", "This message was deleted.")
    before = message.data["parts"]
    place = next((place for place, part in enumerate(before) if part["kind"] == "text"), 0)
    parts = [part for part in before if part["kind"] != "text"]
    parts.insert(place, {"kind": "text", "text": text})
    if parts == before:
        # Gives the event's number back.
        transaction.set_rollback(True)
        return message
    messages.require_fits(parts, field="text")
    change = {"parts": parts, "editedAt": timezone.now().isoformat()}
    forget_events(message, EventKind.EDITED)
    rewrite(message, {**message.data, **change})
    publish(event, {**_about(message), **messages.content_of(message)})
    return message


@transaction.atomic
def delete_message(conversation: Conversation, message_id: str) -> None:
    """Leaves an empty message in its place, which keeps its thread and everyone's unread counts in order."""
    message, event = _locked(conversation, message_id, EventKind.DELETED)
    own = message.person == conversation.person
    if conversation.rank is None:
        if not own:
            raise Forbidden("forbidden", "Only its author, or someone who manages this workbench, can delete it.")
        conversation.require_write(reducing=True)
    if message.deleted:
        transaction.set_rollback(True)
        return
    for part in message.data["parts"]:
        if part["kind"] == "file":
            blobs.detach(part["blobId"], in_thread=message.thread_id is not None)
    Answer.objects.filter(message_id=message.id).delete()
    # A tally repeats the text of a poll's options.
    forget_events(message, EventKind.EDITED, EventKind.BLOCK_RESPONSE)
    rewrite(message, {"parts": [], "sender": message.data["sender"], "deletedAt": timezone.now().isoformat()})
    publish(event, _about(message))
    if not own:
        facts = {"messageId": message.id, "authorPrincipalId": message.data["sender"]["principalId"]}
        audit.record(conversation.access, "workbench.message_deleted", conversation.workbench, before=facts)
