"""ASGI's types, and the sending of an answer to a client that may be slow or gone."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

# The server buffers a few chunks for each client, whatever their size.
CHUNK_BYTES = 32 * 1024
STALLED_SECONDS = 30


async def send_in_chunks(send: Send, content: bytes) -> None:
    """Raises `TimeoutError` if the client stops reading."""
    for start in range(0, len(content), CHUNK_BYTES):
        async with asyncio.timeout(STALLED_SECONDS):
            await send({"type": "http.response.body", "body": content[start : start + CHUNK_BYTES], "more_body": True})


async def departure(receive: Receive) -> None:
    """Returns once the client has left."""
    while (await receive())["type"] != "http.disconnect":
        pass
