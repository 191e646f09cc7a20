"""What a worker process does as it starts and stops."""

from workbench.server.protocol import Receive, Send


async def lifespan(receive: Receive, send: Send) -> None:
    await receive()
    await send({"type": "lifespan.startup.complete"})
    await receive()
    await send({"type": "lifespan.shutdown.complete"})
