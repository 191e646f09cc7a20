"""The threads that run Django, each with a database connection of its own."""

import contextlib
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from threading import Thread

from django.db import connection

from workbench.admission.cores import step_aside

# A connection that sat idle this long is tested first: the database may have restarted since.
IDLE_SECONDS = 1
# A thread on standby closes its connection after this long without work.
STANDBY_SECONDS = 10


class Threads:
    """A `ThreadPoolExecutor` without its locks and futures. Threads on `standby` are for slow, occasional work."""

    def __init__(self, count: int, name: str, *, standby: bool, standby_seconds: float = STANDBY_SECONDS) -> None:
        self.standby, self.standby_seconds = standby, standby_seconds
        self.jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.unstarted = [f"{name}-{number}" for number in range(count)]

    def start(self, job: Callable[[], None]) -> None:
        # Made late: no thread survives the fork that makes a worker, and from Python 3.13 not even an unstarted one.
        while self.unstarted:
            Thread(target=self._work, name=self.unstarted.pop(), daemon=True).start()
        self.jobs.put(job)

    def _work(self) -> None:
        if self.standby:
            step_aside()
        while True:
            waiting_since = time.monotonic()
            job = self._next()
            if time.monotonic() - waiting_since > IDLE_SECONDS and connection.connection and not connection.is_usable():
                connection.close()
            job()
            del job

    def _next(self) -> Callable[[], None]:
        if self.standby:
            with contextlib.suppress(Empty):
                return self.jobs.get(timeout=self.standby_seconds)
            connection.close()
        return self.jobs.get()
