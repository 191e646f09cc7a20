"""Lets one thread of a process do, in one go, the work that others are waiting to do."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Condition, Lock
from typing import Generic, TypeVar

Job = TypeVar("Job")

# After this long the next batch starts regardless, so that one which is stuck on a lock delays nobody else.
BATCH_SECONDS = 0.02
# If the last batch had three or more jobs, wait up to 5 ms for a similar batch.
MIN_JOBS_TO_GATHER = 3
GATHER_SECONDS = 0.005


class Batch(Generic[Job]):
    def __init__(self, own: Job) -> None:
        self.jobs = [own]
        self.ends = time.monotonic() + BATCH_SECONDS


class Batcher(Generic[Job]):
    def __init__(self) -> None:
        lock = Lock()
        self._changed, self._gathered = Condition(lock), Condition(lock)
        self._waiting: list[Job] = []
        self._taken: set[Job] = set()
        self._latest: Batch[Job] | None = None
        self._expected = 0

    @contextmanager
    def wait(self, job: Job) -> Iterator[Batch[Job] | None]:
        """Gives the caller a batch, or None once another thread's batch that took the job has ended."""
        batch = self._wait(job)
        try:
            yield batch
        finally:
            if batch:
                self._end(batch)

    def take(self, batch: Batch[Job], fits: Callable[[Job], bool]) -> list[Job]:
        """Their threads wait until this batch ends."""
        with self._changed:
            taken = list(filter(fits, self._waiting))
            if taken:
                self._taken.update(taken)
                self._waiting = [job for job in self._waiting if job not in self._taken]
                batch.jobs += taken
            return taken

    def _wait(self, job: Job) -> Batch[Job] | None:
        with self._changed:
            self._waiting.append(job)
            if self._all_are_here():
                self._gathered.notify()
            while job in self._waiting:
                left = self._latest.ends - time.monotonic() if self._latest else 0
                if left <= 0 and self._waiting[0] is job:
                    batch = self._latest = Batch(self._waiting.pop(0))
                    self._gathered.wait_for(self._all_are_here, GATHER_SECONDS)
                    return batch
                self._changed.wait(left if left > 0 else BATCH_SECONDS)
            self._changed.wait_for(lambda: job not in self._taken)
            return None

    def _all_are_here(self) -> bool:
        return self._expected < MIN_JOBS_TO_GATHER or 1 + len(self._waiting) >= self._expected

    def _end(self, batch: Batch[Job]) -> None:
        with self._changed:
            self._expected = len(batch.jobs) + len(self._waiting)
            self._taken.difference_update(batch.jobs)
            if self._latest is batch:
                self._latest = None
            self._changed.notify_all()
