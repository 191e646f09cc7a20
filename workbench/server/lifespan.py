"""What a server process does as it starts and stops."""

import asyncio

from django.conf import settings

from workbench.operations.worker import Worker
from workbench.server.protocol import Receive, Send
from workbench.server.token_use import saving_token_uses


async def lifespan(receive: Receive, send: Send) -> None:
    await receive()
    worker = Worker() if settings.HUB.worker_in_server else None
    if worker:
        worker.start()
    async with saving_token_uses():
        await send({"type": "lifespan.startup.complete"})
        await receive()
    if worker:
        await asyncio.to_thread(worker.stop)
    await send({"type": "lifespan.shutdown.complete"})
