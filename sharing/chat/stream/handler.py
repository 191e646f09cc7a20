"""The ASGI application that holds streams open, in front of the one that answers everything else."""

import asyncio
import contextlib
import re
import secrets
import signal
import threading
from collections.abc import Awaitable, Callable, MutableMapping
from functools import cached_property
from types import FrameType
from typing import Any

from sharing.chat.stream.counting import unregister
from sharing.chat.stream.dispatcher import Dispatcher, Subscriber
from sharing.chat.stream.opening import TICKET_HEADER, Ticket, tickets

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

HEARTBEAT_SECONDS = 15
STALLED_SECONDS = 10

_STREAM_PATH = re.compile(r"/api/tenants/[^/]+/workbenches/[^/]+/stream")


def _also_on_shutdown(stop: Callable[[], None]) -> None:
    """Servers wait for open responses before they tell the application that they are stopping, so hear the signal."""
    if threading.current_thread() is not threading.main_thread():
        return
    loop = asyncio.get_running_loop()
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def handle(number: int, frame: FrameType | None) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(stop)
        if callable(servers_own := handlers[signal.Signals(number)]):
            servers_own(number, frame)

    for number, handler in handlers.items():
        if callable(handler):
            signal.signal(number, handle)


async def _close_on_disconnect(receive: Receive, subscriber: Subscriber) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    subscriber.close()


class Streams:
    def __init__(
        self,
        application: Callable[[Message, Receive, Send], Awaitable[None]],
        hang_up: Callable[[Message], Awaitable[None]],
    ) -> None:
        self.application = application
        self.hang_up = hang_up

    @cached_property
    def dispatcher(self) -> Dispatcher:
        """Made in the worker, on its event loop."""
        dispatcher = Dispatcher()
        _also_on_shutdown(dispatcher.stop)
        return dispatcher

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        # Made at start-up, so that it hears of a shutdown which begins before the first stream.
        _ = self.dispatcher
        if scope["type"] != "http" or scope["method"] != "GET" or not _STREAM_PATH.fullmatch(scope["path"]):
            await self.application(scope, receive, send)
            return
        key, name = secrets.token_hex(16), TICKET_HEADER.encode()
        headers = [*(header for header in scope["headers"] if header[0] != name), (name, key.encode())]
        ticket = tickets[key] = Ticket()
        try:
            await self._open({**scope, "headers": headers}, receive, send, ticket)
        finally:
            del tickets[key]
            unregister(ticket.counted)

    async def _open(self, scope: Message, receive: Receive, send: Send, ticket: Ticket) -> None:
        answer: list[Message] = []

        async def hold(message: Message) -> None:
            answer.append(message)

        await self.application(scope, receive, hold)
        if ticket.reader is None or answer[0]["status"] != 200:
            for message in answer:
                await send(message)
            return

        subscriber = self.dispatcher.subscribe(ticket.reader)
        watcher = asyncio.ensure_future(_close_on_disconnect(receive, subscriber))
        try:
            start, opening = answer
            start["headers"] = [header for header in start["headers"] if header[0].lower() != b"content-length"]
            await send(start)
            await send({**opening, "more_body": True})
            await self._relay(subscriber, send)
        except TimeoutError:
            await self.hang_up(scope)
        except OSError:
            pass
        finally:
            watcher.cancel()
            self.dispatcher.unsubscribe(subscriber)

    async def _relay(self, subscriber: Subscriber, send: Send) -> None:
        """Raises `TimeoutError` if the client stops reading."""
        while not subscriber.closed:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(HEARTBEAT_SECONDS):
                    await subscriber.wakeup.wait()
            subscriber.wakeup.clear()
            if subscriber.closed:
                break
            frames = subscriber.outbox
            async with asyncio.timeout(STALLED_SECONDS):
                await send({"type": "http.response.body", "body": frames or b":\n\n", "more_body": True})
            if frames:
                self.dispatcher.sent(subscriber)
        async with asyncio.timeout(STALLED_SECONDS):
            await send({"type": "http.response.body", "body": b""})
