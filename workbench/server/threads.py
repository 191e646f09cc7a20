"""The threads that run Django, each with a database connection of its own."""

import asyncio
import time
from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from django.db import connection

from workbench.server.cores import use_any_core

T = TypeVar("T")

# A connection that sat idle this long is tested first: the database may have restarted since.
IDLE_SECONDS = 1


class Threads:
    """A `ThreadPoolExecutor` without its locks and second future, which cost a permission check 7% of its time."""

    def __init__(self, count: int, name: str, *, roaming: bool = False) -> None:
        self.roaming = roaming
        self.jobs: SimpleQueue[tuple[asyncio.Future[Any], Callable[[Any], Any], Any]] = SimpleQueue()
        self.unstarted = [Thread(target=self._work, name=f"{name}-{number}", daemon=True) for number in range(count)]

    def run(self, function: Callable[[Any], T], argument: Any) -> asyncio.Future[T]:
        # Started late, because threads do not survive the fork that makes a worker.
        while self.unstarted:
            self.unstarted.pop().start()
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self.jobs.put((future, function, argument))
        return future

    def _work(self) -> None:
        if self.roaming:
            use_any_core()
        while True:
            waiting_since = time.monotonic()
            future, function, argument = self.jobs.get()
            if future.cancelled():
                continue
            result = error = None
            try:
                if (
                    time.monotonic() - waiting_since > IDLE_SECONDS
                    and connection.connection
                    and not connection.is_usable()
                ):
                    connection.close()
                result = function(argument)
            except Exception as raised:
                error = raised
            future.get_loop().call_soon_threadsafe(_settle, future, result, error)
            del future, argument, result, error


def _settle(future: asyncio.Future[T], result: T, error: Exception | None) -> None:
    if future.cancelled():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)
