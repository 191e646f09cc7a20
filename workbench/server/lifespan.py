"""What a server process does as it starts and stops."""

import asyncio

from django.conf import settings

from workbench.server.protocol import Receive, Send


async def lifespan(receive: Receive, send: Send) -> None:
    # This module loads before Django is set up, and the worker needs its models.
    from workbench.operations.worker import Worker

    await receive()
    worker = Worker() if settings.HUB.worker_in_server else None
    if worker:
        worker.start()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    if worker:
        await asyncio.to_thread(worker.stop)
    await send({"type": "lifespan.shutdown.complete"})
