"""One worker's open streams. However many there are, they use three threads and four database connections."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from django.db import InterfaceError, OperationalError, connection, reset_queries

from sharing.chat.events import wake_ups
from sharing.chat.stream.listening import listen
from sharing.chat.stream.reading import Position, Reader, collect, heads
from sharing.chat.stream.reauthorization import check

POLL_SECONDS = 0.2
SWEEP_SECONDS = 1.0
# Streams are swept a few at a time, so that deliveries never wait long for the interpreter or the database.
SWEEP_CHUNK = 250

logger = logging.getLogger(__name__)
Result = TypeVar("Result")


@dataclass(eq=False, slots=True)
class Subscriber(Reader):
    # What it is to be sent. It is given no more until that has gone, so a slow reader costs one batch.
    outbox: bytes = b""
    behind: bool = False
    closed: bool = False
    wakeup: asyncio.Event = field(default_factory=asyncio.Event)

    def close(self) -> None:
        self.closed = True
        self.wakeup.set()


@dataclass(slots=True)
class RoomStreams:
    # Shared by the rooms of one bench, so that a bench never holds more than one of the threads.
    bench_lock: asyncio.Lock
    subscribers: set[Subscriber] = field(default_factory=set)
    head: Position | None = None
    pending: bool = False
    delivering: bool = False


def _guarded(work: Callable[..., Result], *arguments: Any) -> Result | None:
    """None on a failure. Nothing is then sent and no position moves, so the next try loses nothing."""
    try:
        return work(*arguments)
    except Exception as error:
        if not isinstance(error, OperationalError | InterfaceError):
            logger.exception("Could not serve streams")
        connection.close()
    finally:
        reset_queries()
    return None


def _revoked(subscribers: list[Subscriber]) -> list[Subscriber]:
    return [each for each, clearance in zip(subscribers, check(subscribers), strict=True) if clearance is None]


class Dispatcher:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.rooms: dict[str, RoomStreams] = {}
        self.bench_locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.delivery_threads = ThreadPoolExecutor(2, "stream")
        self.sweep_thread = ThreadPoolExecutor(1, "stream-sweep")
        self.tasks: set[asyncio.Task[None]] = set()
        self.started = self.stopped = False

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = self.loop.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)

    async def _run(self, threads: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any) -> Result | None:
        return await self.loop.run_in_executor(threads, _guarded, work, *arguments)

    def _start(self) -> None:
        self.started = True
        wake_ups.append(self._wake_from_thread)
        for work in (self._poll(), self._sweep(), listen(self.wake)):
            self._spawn(work)

    def stop(self) -> None:
        """Ends every stream, and any that opens later. Clients resume on another worker."""
        self.stopped = True
        for task in self.tasks:
            task.cancel()
        for subscriber in self._everyone():
            subscriber.close()

    def _everyone(self) -> list[Subscriber]:
        return [subscriber for room in self.rooms.values() for subscriber in room.subscribers]

    def subscribe(self, reader: Reader) -> Subscriber:
        held = reader.held
        subscriber = Subscriber(held, reader.position, reader.owner_id, closed=self.stopped)
        if not (self.started or self.stopped):
            self._start()
        bench_lock = self.bench_locks.setdefault(reader.owner_id, asyncio.Lock())
        self.rooms.setdefault(held.room_id, RoomStreams(bench_lock)).subscribers.add(subscriber)
        self.wake(held.room_id)
        return subscriber

    def unsubscribe(self, subscriber: Subscriber) -> None:
        room = self.rooms[subscriber.held.room_id]
        room.subscribers.remove(subscriber)
        if not room.subscribers:
            del self.rooms[subscriber.held.room_id]

    def sent(self, subscriber: Subscriber) -> None:
        subscriber.outbox = b""
        if subscriber.behind:
            self.wake(subscriber.held.room_id)

    def _wake_from_thread(self, room_id: str) -> None:
        if room_id in self.rooms:
            self.loop.call_soon_threadsafe(self.wake, room_id)

    def wake(self, room_id: str) -> None:
        if (room := self.rooms.get(room_id)) and not self.stopped:
            room.pending = True
            if not room.delivering:
                room.delivering = True
                self._spawn(self._deliver(room_id, room))

    async def _deliver(self, room_id: str, room: RoomStreams) -> None:
        while room.pending:
            async with room.bench_lock:
                room.pending = False
                for subscriber in room.subscribers:
                    subscriber.behind = bool(subscriber.outbox)
                ready = [each for each in room.subscribers if not (each.outbox or each.closed)]
                deliveries = await self._run(self.delivery_threads, collect, room_id, ready)
            if deliveries is None:
                # Makes the next poll try again.
                room.head = None
                break
            for subscriber, delivery in deliveries.items():
                subscriber.position, frames, subscriber.behind = delivery
                if frames is None:
                    subscriber.close()
                elif frames:
                    subscriber.outbox = frames
                    subscriber.wakeup.set()
                else:
                    room.pending |= subscriber.behind
        room.delivering = False

    async def _poll(self) -> None:
        """Finds what no wake-up told of: on SQLite, behind a connection pooler, or after the database was away."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if not self.rooms:
                continue
            for room_id, head in (await self._run(self.delivery_threads, heads, list(self.rooms)) or {}).items():
                if (room := self.rooms.get(room_id)) and room.head != head:
                    room.head = head
                    if any(subscriber.position != head for subscriber in room.subscribers):
                        self.wake(room_id)

    async def _sweep(self) -> None:
        """Closes quiet streams whose access has gone."""
        while True:
            began, everyone = time.monotonic(), self._everyone()
            for start in range(0, len(everyone), SWEEP_CHUNK):
                chunk = everyone[start : start + SWEEP_CHUNK]
                for subscriber in await self._run(self.sweep_thread, _revoked, chunk) or ():
                    subscriber.close()
            await asyncio.sleep(began + SWEEP_SECONDS - time.monotonic())
