"""Posts and reads messages, and the replies in their threads."""

from datetime import datetime
from typing import Any, NotRequired, cast

from django.db import transaction
from django.db.models import F, QuerySet
from typing_extensions import TypedDict

from sharing.chat import blobs, read_state
from sharing.chat.events import Sender, next_event, publish, sender_of
from sharing.chat.models import Event, EventKind
from sharing.chat.parts import MAX_PARTS, Draft
from sharing.chat.unread_replies import count_reply, unread_replies
from sharing.gate import Conversation
from tenancy.db.sizes import fitting
from tenancy.errors import Invalid, TooLarge, found
from tenancy.rest.paging import Page, PageQuery
from tenancy.text.json import dumps

MAX_MESSAGE_BYTES = 64 * 1024


class Content(TypedDict):
    parts: list[dict[str, Any]]
    editedAt: NotRequired[datetime]
    deletedAt: NotRequired[datetime]


class MessageData(Content):
    id: str
    createdAt: datetime
    sender: Sender
    clientId: NotRequired[str]
    threadId: NotRequired[str]
    replyCount: NotRequired[int]
    unreadReplies: NotRequired[int]


def content_of(message: Event) -> Content:
    stored = message.data
    content: Content = {"parts": stored["parts"]}
    if "editedAt" in stored:
        content["editedAt"] = datetime.fromisoformat(stored["editedAt"])
    if "deletedAt" in stored:
        content["deletedAt"] = datetime.fromisoformat(stored["deletedAt"])
    return content


def message_data(message: Event, *, with_threads: bool) -> MessageData:
    data: MessageData = {
        "id": message.id,
        "createdAt": message.created_at,
        "parts": message.data["parts"],
        "sender": message.data["sender"],
    }
    cast(Content, data).update(content_of(message))
    if message.client_id:
        data["clientId"] = message.client_id
    if message.thread_id:
        data["threadId"] = message.thread_id
    if with_threads and message.reply_count:
        data["replyCount"] = message.reply_count
    return data


def messages_data(conversation: Conversation, rows: list[Event]) -> list[MessageData]:
    """As the caller sees them."""
    unread = unread_replies(conversation, rows)
    described = [message_data(row, with_threads=conversation.owned) for row in rows]
    for data in described:
        if data["id"] in unread:
            data["unreadReplies"] = unread[data["id"]]
    return described


def all_messages(conversation: Conversation) -> QuerySet[Event]:
    """With the replies in threads, for those who may see them."""
    rows = Event.objects.filter(workbench_id=conversation.id, kind=EventKind.MESSAGE)
    return rows if conversation.owned else rows.filter(thread_id=None)


def messages(conversation: Conversation) -> QuerySet[Event]:
    return Event.objects.filter(workbench_id=conversation.id, position__isnull=False)


def message(conversation: Conversation, message_id: str) -> Event:
    return found(all_messages(conversation).filter(id=message_id).first())


def threads(conversation: Conversation) -> QuerySet[Event]:
    """The messages that have replies."""
    conversation.require_owned()
    return messages(conversation).filter(reply_count__gt=0)


def thread_root(conversation: Conversation, message_id: str) -> Event:
    conversation.require_owned()
    return found(messages(conversation).filter(id=message_id).first())


def replies(conversation: Conversation, message_id: str) -> QuerySet[Event]:
    return Event.objects.filter(thread_id=thread_root(conversation, message_id).id, kind=EventKind.MESSAGE)


def event_number(text: str, *, field: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 19):
        raise Invalid("invalid_cursor", f"Send the {field} that you were given, unchanged.", field=field)
    return int(text)


def message_page(conversation: Conversation, rows: QuerySet[Event], query: PageQuery) -> Page[MessageData]:
    """Newest first, by the room's own numbers: clocks can disagree with the order of commits."""
    if query.cursor:
        rows = rows.filter(number__lt=event_number(query.cursor, field="cursor"))
    rows = rows.order_by("-number")
    limit = fitting(rows, query.limit)
    fetched = list(rows[: limit + 1])
    shown = fetched[:limit]
    return {
        "data": messages_data(conversation, shown),
        "nextCursor": str(shown[-1].number) if len(fetched) > len(shown) else None,
    }


def require_fits(parts: list[dict[str, Any]], *, field: str) -> None:
    if len(dumps(parts)) > MAX_MESSAGE_BYTES:
        raise TooLarge("too_large", "A message is at most 64 KiB. Send longer text as a file.", field=field)
    if len(parts) > MAX_PARTS:
        raise Invalid("invalid", f"A message has at most {MAX_PARTS} parts.", field=field)


def _checked_parts(draft: Draft) -> list[dict[str, Any]]:
    parts = [part.model_dump(by_alias=True) for part in draft.parts]
    require_fits(parts, field="parts")
    block_ids = [part["id"] for part in parts if part["kind"] == "block"]
    if len(set(block_ids)) < len(block_ids):
        raise Invalid("invalid", "Give each block of a message its own id.", field="parts")
    return parts


@transaction.atomic
def post_message(conversation: Conversation, draft: Draft, *, thread_id: str | None = None) -> tuple[Event, bool]:
    """The message, and whether it is new."""
    root = None if thread_id is None else thread_root(conversation, thread_id)
    conversation.require_write()
    parts, sender = _checked_parts(draft), sender_of(conversation)
    event = next_event(conversation, EventKind.MESSAGE, counted=root is None)
    if draft.client_id:
        sent = Event.objects.filter(workbench_id=conversation.id, person=event.person, client_id=draft.client_id)
        for earlier in sent[:1]:
            # Gives the number back.
            transaction.set_rollback(True)
            return earlier, False
    for part in parts:
        if part["kind"] == "file":
            part.update(blobs.blob_data(blobs.attach(conversation, part["blobId"], in_thread=root is not None)))
            del part["id"]
    if root:
        Event.objects.filter(id=root.id).update(reply_count=F("reply_count") + 1)
        count_reply(conversation, root)
    else:
        read_state.count_own_message(conversation)
    event.thread_id, event.client_id = thread_id, draft.client_id
    return publish(event, {"parts": parts, "sender": sender}), True
