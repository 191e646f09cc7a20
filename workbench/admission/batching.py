"""Runs ordinary code on the event loop, suspending it at each `Lookup` until one statement has served all who wait.

A request joins only a statement that has yet to be sent, so it sees every change committed before it arrived. Nothing
waits for a batch to fill. Any other use of the database raises, since Django allows none on the loop.
"""

import asyncio
import contextlib
import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import orjson
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections
from django.utils import timezone
from greenlet import getcurrent, greenlet

from tenancy.db.lookups import NeedsThread, Values, fetch_together
from tenancy.db.sql import numbered
from workbench.admission.pools import Share

T = TypeVar("T")
Waiting = list[tuple[Values, asyncio.Future[Sequence[Any]]]]

APPLICATION_NAME = "workbench look-ups"
MAX_BATCH = 128
# The loop serves in order of arrival. Beyond this many calls at once, a bench takes turns with others for the threads.
MAX_OPEN = 96
# So it does with the calls that would keep everyone else waiting for longer than this.
MAX_QUEUED_SECONDS = 0.01
# And with all of them for a while, after a call that computed for this long.
HEAVY_SECONDS = 0.003
KEPT_OFF_SECONDS = 2


class Batcher:
    """One for each worker, with a database connection of its own."""

    def __init__(self) -> None:
        self.waiting: dict[str, Waiting] = defaultdict(list)
        self.sender: asyncio.Task[None] | None = None
        self.connection: Any = None
        self.cursors: dict[str, Any] = {}
        self.database = settings.DATABASES[DEFAULT_DB_ALIAS]

    @property
    def usable(self) -> bool:
        """Only with PostgreSQL that is known to be reached directly: behind a pooler nothing stays prepared."""
        return self.database.get("POOLED") is False and "DJANGO_ALLOW_ASYNC_UNSAFE" not in os.environ

    async def run(self, work: Callable[[], T], shares: Sequence[Share]) -> T:
        """`work` must only read. Whatever this raises, do the work again on a thread."""
        for share in shares:
            share.on_loop += 1
        try:
            suspended = greenlet(_suspendable)
            step = _take_step(suspended, work, shares)
            while not suspended.dead:
                step = _take_step(suspended, await self._row(*step), shares)
            return step  # type: ignore[no-any-return]
        finally:
            for share in shares:
                share.on_loop -= 1

    def _row(self, sql: str, values: Values) -> asyncio.Future[Sequence[Any]]:
        row = asyncio.get_running_loop().create_future()
        self.waiting[sql].append((values, row))
        self.sender = self.sender or asyncio.ensure_future(self._send_all())
        return row

    async def _send_all(self) -> None:
        try:
            while self.waiting:
                sql = next(iter(self.waiting))
                batch = self.waiting.pop(sql)
                if rest := batch[MAX_BATCH:]:
                    self.waiting[sql] = rest
                await self._send(sql, batch[:MAX_BATCH])
        finally:
            self.sender = None

    async def _send(self, sql: str, batch: Waiting) -> None:
        try:
            cursor = self.cursors.get(sql) or await self._cursor(sql)
            asked = orjson.dumps([tuple(values) for values, _ in batch]).decode()
            (statement, names), params = numbered(sql), {"rows": asked, "now": timezone.now()}
            await cursor.execute(statement, [params[name] for name in names], prepare=True)
            for row in await cursor.fetchall():
                if not (future := batch[row[0]][1]).done():
                    future.set_result(row[1:])
        except Exception:
            # The threads will meet the same fault, such as a database that is away, and answer for it.
            await self.close()
        finally:
            for _, future in batch:
                if not future.done():
                    future.set_exception(ConnectionError())

    async def _cursor(self, sql: str) -> Any:
        """One for each statement, since psycopg keeps its adapters for the one that a cursor ran last."""
        import psycopg

        if self.connection is None:
            params = connections[DEFAULT_DB_ALIAS].get_connection_params()
            del params["cursor_factory"], params["context"]
            params["application_name"] = APPLICATION_NAME
            self.connection = await psycopg.AsyncConnection.connect(**params, autocommit=True)
            await self.connection.execute("SET jit = off; SET plan_cache_mode = force_generic_plan", prepare=False)
        self.cursors[sql] = psycopg.AsyncRawCursor(self.connection)
        self.cursors[sql].format = psycopg.pq.Format.BINARY
        return self.cursors[sql]

    async def close(self) -> None:
        connection, self.connection, self.cursors = self.connection, None, {}
        if connection:
            with contextlib.suppress(Exception):
                await connection.close()


def _take_step(suspended: greenlet, value: Any, shares: Sequence[Share]) -> Any:
    """Runs the work until its next look-up or its end, if both its caller and its bench may use the loop."""
    now = time.monotonic()
    for share in shares:
        others = share.on_loop - 1
        if now < share.off_loop_until or others >= MAX_OPEN or others * share.step_seconds > MAX_QUEUED_SECONDS:
            raise NeedsThread
    before, heavy = time.thread_time(), False
    try:
        return suspended.switch(value)
    except NeedsThread:
        heavy = True
        raise
    finally:
        spent = time.thread_time() - before
        for share in shares:
            if heavy or spent > HEAVY_SECONDS:
                share.off_loop_until = now + KEPT_OFF_SECONDS
            else:
                share.step_seconds += (spent - share.step_seconds) / 8


def _suspendable(work: Callable[[], T]) -> T:
    # A greenlet starts with no context variables, so this one is the work's alone.
    loop: Any = getcurrent().parent
    fetch_together.set(loop.switch)
    return work()
