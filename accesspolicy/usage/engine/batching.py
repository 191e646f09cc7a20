"""Lets one thread of a process do, in one go, the work that others are waiting to do."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Condition, Lock
from typing import Generic, TypeVar

Job = TypeVar("Job")

# After this long the next turn starts regardless, so that one which is stuck on a lock delays nobody else.
TURN_SECONDS = 0.02
# Only after a crowd does a turn wait for as many to gather again, and for no longer than this.
CROWD = 3
GATHER_SECONDS = 0.005


class Turn(Generic[Job]):
    def __init__(self, own: Job) -> None:
        self.jobs = [own]
        self.ends = time.monotonic() + TURN_SECONDS


class Turns(Generic[Job]):
    def __init__(self) -> None:
        lock = Lock()
        self._changed, self._gathered = Condition(lock), Condition(lock)
        self._waiting: list[Job] = []
        self._taken: set[Job] = set()
        self._latest: Turn[Job] | None = None
        self._expected = 0

    @contextmanager
    def wait(self, job: Job) -> Iterator[Turn[Job] | None]:
        """Gives the caller a turn, or None once another thread's turn that took the job has ended."""
        turn = self._wait(job)
        try:
            yield turn
        finally:
            if turn:
                self._end(turn)

    def take(self, turn: Turn[Job], fits: Callable[[Job], bool]) -> list[Job]:
        """Their threads wait until this turn ends."""
        with self._changed:
            taken = list(filter(fits, self._waiting))
            if taken:
                self._taken.update(taken)
                self._waiting = [job for job in self._waiting if job not in self._taken]
                turn.jobs += taken
            return taken

    def _wait(self, job: Job) -> Turn[Job] | None:
        with self._changed:
            self._waiting.append(job)
            if self._all_are_here():
                self._gathered.notify()
            while job in self._waiting:
                left = self._latest.ends - time.monotonic() if self._latest else 0
                if left <= 0 and self._waiting[0] is job:
                    turn = self._latest = Turn(self._waiting.pop(0))
                    self._gathered.wait_for(self._all_are_here, GATHER_SECONDS)
                    return turn
                self._changed.wait(left if left > 0 else TURN_SECONDS)
            self._changed.wait_for(lambda: job not in self._taken)
            return None

    def _all_are_here(self) -> bool:
        return self._expected < CROWD or 1 + len(self._waiting) >= self._expected

    def _end(self, turn: Turn[Job]) -> None:
        with self._changed:
            self._expected = len(turn.jobs) + len(self._waiting)
            self._taken.difference_update(turn.jobs)
            if self._latest is turn:
                self._latest = None
            self._changed.notify_all()
