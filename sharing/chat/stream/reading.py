"""Reads what a stream has yet to be sent. These run on threads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from django.utils import timezone

from sharing.chat.events import TYPING_LIFETIME
from sharing.chat.messages import message_data
from sharing.chat.models import Event, EventKind, Typing
from sharing.chat.stream.reauthorization import Holder, check
from tenancy.db.sizes import fitting
from tenancy.db.sql import as_array, fetch_prepared
from tenancy.text.json import dumps

BATCH = 50
# The server keeps several batches for a client that has stopped reading.
BATCH_BYTES = 64 * 1024
# Readers may each be at another place in the log. One round reads for this many places, and the rest get the next.
BATCHES_A_ROUND = 8


class Position(NamedTuple):
    event: int
    typing: int


@dataclass(eq=False, slots=True)
class Reader(Holder):
    position: Position
    # The bench that owns the room.
    owner_id: str


AnyReader = TypeVar("AnyReader", bound=Reader)


@dataclass
class Batch:
    """What follows a position, as the owning bench sees it and as its visitors do."""

    end: Position
    for_owners: bytes
    for_visitors: bytes
    more: bool


def _frame(kind: str, data: Mapping[str, Any], number: int | None = None) -> bytes:
    # JSON escapes line breaks, so nothing that a person types can end the frame.
    frame = b"event: %s\ndata: %s\n\n" % (kind.encode(), dumps(data))
    return frame if number is None else b"id: %d\n%s" % (number, frame)


def _frames(event: Event) -> tuple[bytes, bytes]:
    data = message_data(event, with_threads=False) if event.kind == EventKind.MESSAGE else event.data
    frame = _frame(event.kind, data, event.number)
    if event.kind == EventKind.SETTINGS:
        listed = {key: value for key, value in data.items() if key != "purpose"}
        return frame, _frame(event.kind, listed, event.number)
    return frame, b"" if event.thread_id else frame


def heads(room_ids: Iterable[str]) -> dict[str, Position]:
    """Where each room's log now ends."""
    sql = "SELECT tenant_id, last_event, last_typing FROM sharing_workbench WHERE tenant_id = ANY(%s)"
    return {id_: Position(*head) for id_, *head in fetch_prepared(sql, [as_array(room_ids)])}


def read_batch(room_id: str, start: Position, head: Position) -> Batch:
    last = min(head.event, start.event + BATCH)
    frames: list[tuple[bytes, bytes]] = []
    if head.typing > start.typing:
        recent = Typing.objects.filter(workbench_id=room_id, created_at__gt=timezone.now() - TYPING_LIFETIME)
        senders = recent.filter(number__gt=start.typing, number__lte=head.typing).values_list("sender", flat=True)
        frames += [(frame := _frame("chat.typing", {"sender": sender}), frame) for sender in senders]
    if last > start.event:
        events = Event.objects.filter(workbench_id=room_id, number__gt=start.event, number__lte=last)
        events = events.order_by("number")
        count = fitting(events, last - start.event, BATCH_BYTES)
        read = list(events[:count])
        if len(read) == count:
            last = read[-1].number
        frames += map(_frames, read)
    for_owners, for_visitors = (b"".join(pair[side] for pair in frames) for side in (0, 1))
    return Batch(Position(last, head.typing), for_owners, for_visitors, last < head.event)


class Delivery(NamedTuple):
    end: Position
    # None if the holder has lost access.
    frames: bytes | None
    more: bool


def collect(room_id: str, readers: Sequence[AnyReader]) -> dict[AnyReader, Delivery]:
    """What each reader that is behind should be sent."""
    head = heads([room_id]).get(room_id)
    if head is None:
        return {}
    # Those nearest the end go first, so that a reader of old messages never delays the new ones.
    starts = sorted({reader.position for reader in readers} - {head}, reverse=True)
    batches = {start: read_batch(room_id, start, head) for start in starts[:BATCHES_A_ROUND]}
    behind = [reader for reader in readers if reader.position in batches]
    deliveries = {reader: Delivery(reader.position, b"", True) for reader in readers if reader.position != head}
    # Only after reading, so that any revocation that came before these events is seen.
    for reader, clearance in zip(behind, check(behind), strict=True):
        batch = batches[reader.position]
        frames = None if clearance is None else batch.for_owners if clearance.in_owning_bench else batch.for_visitors
        deliveries[reader] = Delivery(batch.end, frames, batch.more)
    return deliveries
