"""How far each person has read. Unread counts come from counters, so they cost the same in any size of room."""

from typing import Any

from django.db import transaction
from django.db.models import F
from typing_extensions import TypedDict

from sharing.chat.models import Event, ReadState
from sharing.gate import Conversation
from sharing.models import Workbench
from tenancy.errors import Invalid


class ReadStateData(TypedDict):
    lastSeenId: str | None
    unreadCount: int


def unread_count(workbench: Workbench, state: ReadState | None) -> int:
    return max(0, workbench.message_count - (state.position + state.posted_since if state else 0))


def _own(conversation: Conversation) -> dict[str, Any]:
    return {"workbench_id": conversation.id, "person": conversation.person}


def read_state(conversation: Conversation) -> ReadStateData:
    state = ReadState.objects.filter(**_own(conversation)).first()
    return {
        "lastSeenId": state.last_seen_id if state else None,
        "unreadCount": unread_count(conversation.workbench, state),
    }


def position_read(conversation: Conversation) -> int:
    return ReadState.objects.filter(**_own(conversation)).values_list("position", flat=True).first() or 0


def count_own_message(conversation: Conversation) -> None:
    rows = ReadState.objects.filter(**_own(conversation))
    if not rows.update(posted_since=F("posted_since") + 1):
        ReadState.objects.get_or_create(**_own(conversation))
        rows.update(posted_since=F("posted_since") + 1)


@transaction.atomic
def mark_read(conversation: Conversation, *, last_seen_id: str) -> None:
    messages = Event.objects.filter(workbench_id=conversation.id, position__isnull=False)
    seen = messages.filter(id=last_seen_id).values_list("number", "position").first()
    if seen is None:
        raise Invalid("unknown_message", "This conversation has no such message.", field="lastSeenId")
    number, position = seen[0], seen[1] or 0
    state = ReadState.objects.select_for_update().get_or_create(**_own(conversation))[0]
    if position > state.position:
        state.last_seen_id, state.position = last_seen_id, position
        state.posted_since = messages.filter(number__gt=number, person=conversation.person).count()
        state.save()
