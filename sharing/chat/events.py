"""Appends to a room's log, and tells the workers that hold its streams."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any, NotRequired

from django.db import connection, transaction
from django.db.models import F, Sum
from django.db.models.functions import Greatest
from django.utils import timezone
from typing_extensions import TypedDict

from sharing.chat.models import Event, EventKind, Typing
from sharing.gate import Conversation, Path, Room
from sharing.models import Workbench
from tenancy.caps import Cap, require_under_cap
from tenancy.db.sizes import Bytes
from tenancy.db.sql import fetch_prepared
from tenancy.errors import found
from tenancy.text.json import dumps

CHANNEL = "workbench_chat"
UNNAMED = "Unnamed member"
TYPING_LIFETIME = timedelta(seconds=5)
# An event's row and index entries, beside its data.
_ROW_BYTES = 400
# Adding up a bench's storage costs more than a message does, so a room asks only each time it has grown this much.
_ASK_EVERY_BYTES = 64 * 1024

# Called with a room's id, on the committing thread. Like NOTIFY, it only spares the wait for the next poll.
wake_ups: list[Callable[[str], None]] = []

_NEXT_EVENT = """
UPDATE sharing_workbench SET last_event = last_event + 1 WHERE tenant_id = %(room)s RETURNING last_event, NULL"""
_NEXT_MESSAGE = """
UPDATE sharing_workbench SET last_event = last_event + 1, message_count = message_count + 1, last_message_at = %(now)s
WHERE tenant_id = %(room)s RETURNING last_event, message_count"""
_NEXT_TYPING = """
UPDATE sharing_workbench SET last_typing = last_typing + 1 WHERE tenant_id = %(room)s RETURNING last_typing"""
_ADD_BYTES = """
UPDATE sharing_workbench SET log_bytes = log_bytes + %(size)s WHERE tenant_id = %(room)s
RETURNING log_bytes, (SELECT parent_id FROM tenancy_tenant WHERE id = %(room)s)"""
_NAME = """
SELECT COALESCE(u.name, m.agent_name) FROM tenancy_membership m LEFT JOIN tenancy_user u ON u.id = m.user_id
WHERE m.id = %s"""


class Sender(TypedDict):
    principalId: str
    name: str
    guest: NotRequired[bool]
    tenantId: NotRequired[str]
    tenantName: NotRequired[str]
    tenantMonogram: NotRequired[str]
    tenantColor: NotRequired[str]


def sender_of(conversation: Conversation) -> Sender:
    """Stored with what they write, so that it outlasts their membership."""
    access = conversation.access
    (name,) = _one(_NAME, [access.principal_id])
    sender: Sender = {"principalId": found(access.principal_id), "name": name or UNNAMED}
    if conversation.path == Path.GUEST:
        sender["guest"] = True
    if conversation.path == Path.SHARED:
        icon = access.tenant.icon
        sender["tenantId"], sender["tenantName"] = access.tenant_id, access.tenant_name
        sender["tenantMonogram"], sender["tenantColor"] = icon["monogram"], icon["color"]
    return sender


def _one(sql: str, params: Any) -> tuple[Any, ...]:
    return found(next(iter(fetch_prepared(sql, params)), None))


def _announce(room_id: str) -> None:
    if connection.vendor == "postgresql":
        fetch_prepared("SELECT pg_notify(%s, %s)", [CHANNEL, room_id])
    transaction.on_commit(lambda: [wake_up(room_id) for wake_up in wake_ups], robust=True)


def next_event(room: Room, kind: str, *, counted: bool = False) -> Event:
    """Takes the room's lock, and its next number. `counted` marks a message that others have yet to read."""
    number, position = _one(_NEXT_MESSAGE if counted else _NEXT_EVENT, {"room": room.id, "now": timezone.now()})
    return Event(workbench_id=room.id, number=number, position=position, kind=kind, person=room.access.actor.id)


def _count_bytes(event: Event) -> None:
    size = _ROW_BYTES + len(dumps(event.data))
    total, bench_id = _one(_ADD_BYTES, {"room": event.workbench_id, "size": size})
    # A full bench can still change a room's settings, such as to make it private, and delete messages.
    if total % _ASK_EVERY_BYTES < size and event.kind not in (EventKind.SETTINGS, EventKind.DELETED):
        require_under_cap(bench_id, Cap.STORAGE_MB, 0)


def publish(event: Event, data: Mapping[str, Any]) -> Event:
    event.data = data
    _count_bytes(event)
    event.save(force_insert=True)
    _announce(event.workbench_id)
    return event


def rewrite(message: Event, data: Mapping[str, Any]) -> None:
    """Replaces what a message holds. Call under the room's lock."""
    _one(_ADD_BYTES, {"room": message.workbench_id, "size": len(dumps(data)) - len(dumps(message.data))})
    message.data = data
    message.save(update_fields=["data"])


def forget_events(message: Event, *kinds: EventKind) -> None:
    """Takes the events of these kinds about a message out of the log. Call under the room's lock."""
    events = Event.objects.filter(message_id=message.id, kind__in=kinds)
    if size := events.aggregate(size=Sum(Bytes("data") + _ROW_BYTES))["size"]:
        Workbench.objects.filter(pk=message.workbench_id).update(log_bytes=Greatest(F("log_bytes") - size, 0))
        events.delete()


@transaction.atomic
def announce_typing(conversation: Conversation) -> None:
    conversation.require_write()
    sender = sender_of(conversation)
    (number,) = _one(_NEXT_TYPING, {"room": conversation.id})
    Typing.objects.bulk_create(
        [Typing(workbench_id=conversation.id, person=conversation.person, number=number, sender=sender)],
        update_conflicts=True,
        unique_fields=["workbench", "person"],
        update_fields=["number", "sender", "created_at"],
    )
    _announce(conversation.id)
