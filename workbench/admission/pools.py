"""Threads that are shared out fairly between benches and callers. Used only from the event loop."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from tenancy.errors import TooFast
from workbench.admission.callers import Caller
from workbench.admission.threads import STANDBY_SECONDS, Threads

T = TypeVar("T")

MAX_WAITING = 64
# Python runs one thread at a time, so more threads do not speed up work that computes: they only slow everyone else.
# A share therefore starts small, grows with each light job, and is small again after one that computed for this long.
HEAVY_SECONDS = 0.01
SMALL_SHARE = 2
GROWTH = 1 / 8
MAX_IDLE_SHARES = 10_000


@dataclass(eq=False, slots=True)
class Share:
    """What one bench or one caller holds."""

    size: float
    running: int = 0
    # Calls that have arrived and are not yet answered in full.
    open: int = 0
    # Until this time on the monotonic clock, none of its work runs on the event loop.
    off_loop_until: float = 0
    # Its calls that are running there, and the processor time that each step of one has lately taken.
    on_loop: int = 0
    step_seconds: float = 0


@dataclass(eq=False, slots=True)
class Job(Generic[T]):
    place: "Place"
    work: Callable[[], T]
    # Cancelling it before the job has started means that it never will.
    result: asyncio.Future[T]
    started: bool = False

    def __call__(self) -> None:
        value = error = None
        before = time.thread_time()
        try:
            value = self.work()
        except Exception as raised:
            error = raised
        heavy = time.thread_time() - before > HEAVY_SECONDS
        self.result.get_loop().call_soon_threadsafe(self._end, value, error, heavy)

    def _end(self, value: Any, error: Exception | None, heavy: bool) -> None:
        self.place.pool.release(self.place, heavy=heavy)
        if self.result.cancelled():
            return
        if error is None:
            self.result.set_result(value)
        else:
            self.result.set_exception(error)


@dataclass(slots=True)
class Place:
    """One call's place in a pool, from its arrival until the last byte of its answer. Use it in a `with`."""

    pool: "Pool"
    # The caller's share, then the bench's if there is one.
    shares: tuple[Share, ...]

    def __enter__(self) -> "Place":
        for share in self.shares:
            share.open += 1
        return self

    def __exit__(self, *error: object) -> None:
        for share in self.shares:
            share.open -= 1

    def submit(self, work: Callable[[], T]) -> Job[T]:
        job = Job(self, work, asyncio.get_running_loop().create_future())
        self.pool.enqueue(job)
        return job


class Pool:
    """The last `reserved` free threads go only to a bench and caller that hold none, so a share is at most the rest."""

    def __init__(
        self, name: str, *, threads: int, reserved: int, standby: bool = True, standby_seconds: float = STANDBY_SECONDS
    ) -> None:
        self.threads = Threads(threads, name, standby=standby, standby_seconds=standby_seconds)
        self.free = threads
        self.reserved = reserved
        self.full_share = threads - reserved
        self.small_share = min(SMALL_SHARE, self.full_share)
        self.shares: dict[str, Share] = {}
        self.tidy_at = MAX_IDLE_SHARES
        # By bench and then by caller, each in the order of their turns. A caller in no bench stands for one.
        self.waiting: dict[Share, dict[Share, deque[Job[Any]]]] = {}

    def place(self, caller: Caller, *, max_waiting: int = MAX_WAITING) -> Place:
        if len(self.shares) > self.tidy_at:
            self.shares = {key: share for key, share in self.shares.items() if share.open or share.running}
            self.tidy_at = len(self.shares) + MAX_IDLE_SHARES
        own = self._share(caller.key)
        if own.open - max(own.running, int(own.size)) >= max_waiting:
            detail = "Too many of your requests are waiting. Send fewer at once, and try again in a moment."
            raise TooFast("too_many_waiting", detail, retryAfter=1)
        return Place(self, (own, self._share(caller.bench_id)) if caller.bench_id else (own,))

    def enqueue(self, job: Job[Any]) -> None:
        shares = job.place.shares
        if self._has_room(shares[0]) and self._has_room(shares[-1]):
            self._start(job)
        else:
            self.waiting.setdefault(shares[-1], {}).setdefault(shares[0], deque()).append(job)
            job.result.add_done_callback(lambda _: None if job.started else self._withdraw(job))

    def release(self, place: Place, *, heavy: bool) -> None:
        self.free += 1
        for share in place.shares:
            share.running -= 1
            share.size = self.small_share if heavy else min(share.size + GROWTH, self.full_share)
        while self.waiting and self.free and (job := self._next()):
            self._withdraw(job)
            if not job.result.cancelled():
                self._start(job)

    def _share(self, key: str) -> Share:
        return self.shares.get(key) or self.shares.setdefault(key, Share(self.small_share))

    def _has_room(self, share: Share) -> bool:
        return self.free > self.reserved and share.running + 1 <= share.size if share.running else self.free > 0

    def _start(self, job: Job[Any]) -> None:
        self.free -= 1
        for share in job.place.shares:
            share.running += 1
        job.started = True
        self.threads.start(job)

    def _next(self) -> Job[Any] | None:
        """Of the benches that have room, the one that holds the fewest threads goes first; equals take turns."""
        best, fewest = None, self.full_share
        for bench, lines in self.waiting.items():
            if bench.running < fewest and self._has_room(bench):
                line = next((line for caller, line in lines.items() if self._has_room(caller)), None)
                if line:
                    best, fewest = line[0], bench.running
                    if not fewest:
                        break
        return best

    def _withdraw(self, job: Job[Any]) -> None:
        """Sends the job's bench and caller to the back of the queue."""
        caller, bench = job.place.shares[0], job.place.shares[-1]
        if job not in self.waiting.get(bench, {}).get(caller, ()):
            return
        lines = self.waiting.pop(bench)
        line = lines.pop(caller)
        line.remove(job)
        if line:
            lines[caller] = line
        if lines:
            self.waiting[bench] = lines
