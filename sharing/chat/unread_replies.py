"""Counts the unread replies in the threads that a person is in: they wrote its first message, or a reply."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import F, QuerySet

from sharing.chat.models import Event, EventKind, ThreadState
from sharing.gate import Conversation
from tenancy.errors import Invalid


def count_reply(conversation: Conversation, root: Event) -> None:
    """Call under the room's lock."""
    people = {root.person, conversation.person}
    states = [ThreadState(workbench_id=conversation.id, thread_id=root.id, person=person) for person in people]
    ThreadState.objects.bulk_create(states, ignore_conflicts=True)
    ThreadState.objects.filter(thread_id=root.id).exclude(person=conversation.person).update(unread=F("unread") + 1)


def unread_threads(person: str) -> QuerySet[ThreadState]:
    return ThreadState.objects.filter(person=person, unread__gt=0)


def unread_replies(conversation: Conversation, messages: Iterable[Event]) -> dict[str, int]:
    """By the id of each of these messages that has any."""
    ids = [message.id for message in messages if message.reply_count and conversation.owned]
    return dict(unread_threads(conversation.person).filter(thread_id__in=ids).values_list("thread_id", "unread"))


@transaction.atomic
def mark_thread_read(conversation: Conversation, root: Event, *, last_seen_id: str) -> int:
    """The number still unread, which this never raises."""
    replies = Event.objects.filter(thread_id=root.id, kind=EventKind.MESSAGE)
    seen = replies.filter(id=last_seen_id).values_list("number", flat=True).first()
    if seen is None:
        raise Invalid("unknown_message", "This thread has no such reply.", field="lastSeenId")
    state = unread_threads(conversation.person).select_for_update().filter(thread_id=root.id).first()
    if state is None:
        return 0
    state.unread = min(state.unread, replies.filter(number__gt=seen).exclude(person=conversation.person).count())
    state.save(update_fields=["unread"])
    return state.unread
