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
    stirred: asyncio.Event = field(default_factory=asyncio.Event)

    def close(self) -> None:
        self.closed = True
        self.stirred.set()


@dataclass(slots=True)
class Audience:
    # Shared by the rooms of one bench, which so never hold more than one of the threads.
    turn: asyncio.Lock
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


class Switchboard:
    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self.audiences: dict[str, Audience] = {}
        self.turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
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
        return [subscriber for audience in self.audiences.values() for subscriber in audience.subscribers]

    def subscribe(self, reader: Reader) -> Subscriber:
        held = reader.held
        subscriber = Subscriber(held, reader.position, reader.owner_id, closed=self.stopped)
        if not (self.started or self.stopped):
            self._start()
        turn = self.turns.setdefault(reader.owner_id, asyncio.Lock())
        self.audiences.setdefault(held.room_id, Audience(turn)).subscribers.add(subscriber)
        self.wake(held.room_id)
        return subscriber

    def unsubscribe(self, subscriber: Subscriber) -> None:
        audience = self.audiences[subscriber.held.room_id]
        audience.subscribers.remove(subscriber)
        if not audience.subscribers:
            del self.audiences[subscriber.held.room_id]

    def sent(self, subscriber: Subscriber) -> None:
        subscriber.outbox = b""
        if subscriber.behind:
            self.wake(subscriber.held.room_id)

    def _wake_from_thread(self, room_id: str) -> None:
        if room_id in self.audiences:
            self.loop.call_soon_threadsafe(self.wake, room_id)

    def wake(self, room_id: str) -> None:
        if (audience := self.audiences.get(room_id)) and not self.stopped:
            audience.pending = True
            if not audience.delivering:
                audience.delivering = True
                self._spawn(self._deliver(room_id, audience))

    async def _deliver(self, room_id: str, audience: Audience) -> None:
        while audience.pending:
            async with audience.turn:
                audience.pending = False
                for subscriber in audience.subscribers:
                    subscriber.behind = bool(subscriber.outbox)
                ready = [each for each in audience.subscribers if not (each.outbox or each.closed)]
                deliveries = await self._run(self.delivery_threads, collect, room_id, ready)
            if deliveries is None:
                # Makes the next poll try again.
                audience.head = None
                break
            for subscriber, delivery in deliveries.items():
                subscriber.position, frames, subscriber.behind = delivery
                if frames is None:
                    subscriber.close()
                elif frames:
                    subscriber.outbox = frames
                    subscriber.stirred.set()
                else:
                    audience.pending |= subscriber.behind
        audience.delivering = False

    async def _poll(self) -> None:
        """Finds what no wake-up told of: on SQLite, behind a connection pooler, or after the database was away."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if not self.audiences:
                continue
            for room_id, head in (await self._run(self.delivery_threads, heads, list(self.audiences)) or {}).items():
                if (audience := self.audiences.get(room_id)) and audience.head != head:
                    audience.head = head
                    if any(subscriber.position != head for subscriber in audience.subscribers):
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
