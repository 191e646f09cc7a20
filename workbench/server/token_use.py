"""Saves, now and then, the uses of tokens that this process has noted."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from django.db import DatabaseError, connection

from tenancy.authz.token_use import has_unsaved_uses, save_uses

logger = logging.getLogger(__name__)

SAVE_EVERY_SECONDS = 5


def _save() -> None:
    try:
        save_uses()
    except DatabaseError as error:
        logger.warning("Could not save when tokens were last used: %s", error)
    finally:
        # This thread is in no pool, so its connection would be one more than the hub counts on.
        connection.close()


async def _save_if_any() -> None:
    if has_unsaved_uses():
        await asyncio.to_thread(_save)


async def _keep_saving() -> None:
    while True:
        await asyncio.sleep(SAVE_EVERY_SECONDS)
        await _save_if_any()


@asynccontextmanager
async def saving_token_uses() -> AsyncIterator[None]:
    task = asyncio.create_task(_keep_saving())
    try:
        yield
    finally:
        task.cancel()
        await _save_if_any()
