"""Serves Django's WSGI handler from an ASGI server.

Django's own ASGI handler is several times slower, and holds a thread for each open request. Here the event loop does
all the waiting on clients, and a thread sees a request only once it has fully arrived and its turn has come, so slow
senders and slow readers hold no thread.
"""

import asyncio
import contextlib
import logging
import sys
from collections.abc import Callable
from functools import partial
from io import BytesIO
from typing import Any, TypeVar

from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections
from django.http import HttpRequest

from sharing.chat.stream.opening import CALLER
from tenancy.errors import Refusal
from workbench.admission.callers import anonymous
from workbench.admission.calls import Call
from workbench.admission.entry import CLIENT_LEFT, Admission, Work, note_outcome, tidily
from workbench.admission.pools import Job, Place
from workbench.http.admission import CALL, describe
from workbench.http.error_pages import refusal_response
from workbench.server.answers import Answer, Pieces, answer_to
from workbench.server.bodies import discard, has_body, read_body
from workbench.server.lifespan import lifespan
from workbench.server.protocol import CHUNK_BYTES, Receive, Scope, Send, departure, send_in_chunks
from workbench.server.shortcuts import Shortcuts, answer_by
from workbench.server.sockets import HangUps, bound_unread_answers
from workbench.server.workloads import CHEAP_PREFIXES, provider_of, work_of

T = TypeVar("T")

# Watching for a client to leave costs a tenth of a permission check, so it begins only after this long a wait.
UNWATCHED_SECONDS = 0.02
AT_ONCE_BYTES = 4 * CHUNK_BYTES

logger = logging.getLogger(__name__)


class ClientLeft(Exception):
    pass


class Bridge:
    def __init__(self, handler: WSGIHandler) -> None:
        self.handler = handler
        self.admission = Admission()
        self.shortcuts = Shortcuts()
        self.hang_up = HangUps().hang_up
        self.listening = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await lifespan(receive, send)
        if scope["type"] != "http":
            return
        if not self.listening:
            # Not at start-up, when the server may have no socket yet.
            self.listening = True
            bound_unread_answers(scope)
        environ = _environ(scope)
        call = environ[CALL] = describe(environ)
        if scope["path"] == "/healthz":
            # Here on the loop, since it touches neither the database nor the body.
            await _send_whole(send, answer_to(self.handler, {**environ, "CONTENT_TYPE": "", "wsgi.input": BytesIO()}))
            return
        try:
            with await self._place(call, environ) as place:
                answer = await self._answer(place, call, environ, receive)
                note_outcome(call, answer.status)
                if answer.rest or len(answer.content) > AT_ONCE_BYTES:
                    await self._send_long(place, answer, scope, receive, send)
                else:
                    await _send_whole(send, answer)
        except Refusal as refusal:
            if has_body(environ):
                await discard(receive)
            await _send_whole(send, _refused(call, scope["path"], refusal))
        except ClientLeft:
            call.report(CLIENT_LEFT)
            # Nobody reads it, but the server would log an error if there were no answer.
            await _send_whole(send, Answer(CLIENT_LEFT, []))

    async def _place(self, call: Call, environ: dict[str, Any]) -> Place:
        path, work = environ["PATH_INFO"], work_of(environ)
        if path.startswith(CHEAP_PREFIXES):
            return self.admission.cheap_place(call)
        caller = anonymous(call) if work is Work.PROBE else await self.admission.identify(call)
        environ[CALLER] = caller.key
        if work in (Work.OUTBOUND, Work.CUSTOMERS_HOST) and (provider := provider_of(path)):
            # A provider has a share as a bench does, so that a silent one delays only those who sign in through it.
            caller = caller._replace(bench_id=provider)
        return self.admission.pools[work].place(caller)

    async def _answer(self, place: Place, call: Call, environ: dict[str, Any], receive: Receive) -> Answer:
        body = await read_body(environ, receive)
        if body is None:
            raise ClientLeft
        with body:
            environ["wsgi.input"] = body
            work = partial(answer_to, self.handler, environ)
            if route := self.shortcuts.route_of(call, environ):
                shortcut = partial(answer_by, route, call, environ, body.read())
                body.seek(0)
                if route.on_loop and self.admission.batcher.usable:
                    with contextlib.suppress(Exception):
                        return await self.admission.batcher.run(shortcut, place.shares)
                work = partial(_or_else, shortcut, work)
            job = place.submit(work)
            return await (job.result if job.started else _unless_client_leaves(job, receive))

    async def _send_long(self, place: Place, answer: Answer, scope: Scope, receive: Receive, send: Send) -> None:
        gone = asyncio.ensure_future(departure(receive))
        try:
            await send({"type": "http.response.start", "status": answer.status, "headers": answer.headers})
            await send_in_chunks(send, answer.content)
            answer.content = b""
            if answer.rest:
                await _send_pieces(place, answer.rest, send, gone)
            await send({"type": "http.response.body", "body": b""})
        except Exception as error:
            if not isinstance(error, OSError | Refusal):
                logger.exception("A download failed")
            await self.hang_up(scope)
        finally:
            gone.cancel()
            if answer.rest:
                await place.submit(answer.rest.response.close).result


def _or_else(shortcut: Callable[[], Answer], whole_way: Callable[[], Answer]) -> Answer:
    try:
        return shortcut()
    except Exception:
        close_old_connections()
    return whole_way()


async def _send_pieces(place: Place, pieces: Pieces, send: Send, gone: asyncio.Future[None]) -> None:
    while not (pieces.finished or gone.done()):
        await send_in_chunks(send, await place.submit(partial(tidily, pieces.next)).result)


async def _unless_client_leaves(job: Job[T], receive: Receive) -> T:
    left = False
    watchers: list[asyncio.Future[None]] = []

    async def watch() -> None:
        nonlocal left
        await departure(receive)
        left = not job.started and job.result.cancel()

    def begin_watching() -> None:
        if not job.started:
            watchers.append(asyncio.ensure_future(watch()))

    timer = asyncio.get_running_loop().call_later(UNWATCHED_SECONDS, begin_watching)
    try:
        return await job.result
    except asyncio.CancelledError:
        if left:
            raise ClientLeft from None
        raise
    finally:
        timer.cancel()
        for watcher in watchers:
            watcher.cancel()


async def _send_whole(send: Send, answer: Answer) -> None:
    with contextlib.suppress(OSError):
        await send({"type": "http.response.start", "status": answer.status, "headers": answer.headers})
        await send({"type": "http.response.body", "body": answer.content})


def _refused(call: Call, path: str, refusal: Refusal) -> Answer:
    request = HttpRequest()
    request.path = path
    response = refusal_response(request, refusal)
    response["X-Request-ID"] = call.request_id
    call.report(response.status_code)
    headers = [(name.encode(), value.encode()) for name, value in response.items()]
    return Answer(response.status_code, headers, response.content)


def _environ(scope: Scope) -> dict[str, Any]:
    host, port = scope["server"] or ("localhost", 0)
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0] if scope["client"] else "",
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
    }
    for raw_name, raw_value in scope["headers"]:
        # WSGI cannot tell X_Forwarded_For from X-Forwarded-For, so the first could pose as the second.
        if b"_" in raw_name:
            continue
        name, value = raw_name.decode("latin-1").upper().replace("-", "_"), raw_value.decode("latin-1")
        if name not in ("CONTENT_TYPE", "CONTENT_LENGTH"):
            name = f"HTTP_{name}"
        environ[name] = f"{environ[name]}{'; ' if name == 'HTTP_COOKIE' else ','}{value}" if name in environ else value
    return environ
