"""Hears from PostgreSQL which rooms have news. It only saves time: polling finds the same."""

import asyncio
import contextlib
from collections.abc import Callable

import psycopg
from django.db import connection

from sharing.chat.events import CHANNEL

RECONNECT_SECONDS = 1


async def listen(wake: Callable[[str], None]) -> None:
    if connection.vendor != "postgresql":
        return
    params = connection.get_connection_params()
    # Prepared statements are off behind a transaction pooler, which would hand our notifications to its other clients.
    if params["prepare_threshold"] is None:
        return
    del params["cursor_factory"]
    while True:
        with contextlib.suppress(psycopg.Error):
            async with await psycopg.AsyncConnection.connect(**params, autocommit=True) as listener:
                await listener.execute(f"LISTEN {CHANNEL}")
                async for notification in listener.notifies():
                    wake(notification.payload)
        await asyncio.sleep(RECONNECT_SECONDS)
