"""Serves Django's WSGI handler from an ASGI server.

Django's own ASGI handler is several times slower, and holds a thread for each open request. Here the event loop does
all the waiting on clients, and a thread sees a request only once it has fully arrived, so slow senders and slow
readers hold no thread.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.core.handlers.wsgi import WSGIHandler

from tenancy.errors import Refusal
from workbench.server.bodies import IN_MEMORY_BYTES, read_body
from workbench.server.lifespan import lifespan
from workbench.server.protocol import Receive, Scope, Send, send_refusal
from workbench.server.threads import Threads

CHUNK_BYTES = 256 * 1024
# Password hashing, uploads and exports get threads of their own, so that they never delay a permission check.
SLOW_PREFIXES = ("/accounts/", "/api/auth/", "/api/schema")
SLOW_SUFFIXES = ("/export", "/export/", ".csv")


@dataclass(slots=True)
class Answer:
    status: int
    headers: list[tuple[bytes, bytes]]
    body: bytes | IO[bytes]


class Bridge:
    def __init__(self, handler: WSGIHandler) -> None:
        self.handler = handler
        self.quick = Threads(6, "quick")
        self.slow = Threads(2, "slow", roaming=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await lifespan(receive, send)
        if scope["type"] != "http":
            return
        environ = _environ(scope)
        try:
            body = await read_body(environ, receive)
        except Refusal as refusal:
            await send_refusal(send, scope["path"], refusal)
            return
        if body is None:
            return
        with body:
            environ["wsgi.input"] = body
            threads = self.slow if _is_slow(scope["path"], environ) else self.quick
            answer = await threads.run(self.answer, environ)
        await send({"type": "http.response.start", "status": answer.status, "headers": answer.headers})
        if isinstance(answer.body, bytes):
            await send({"type": "http.response.body", "body": answer.body})
            return
        with answer.body as spool:
            while chunk := spool.read(CHUNK_BYTES):
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body", "body": b""})

    def answer(self, environ: dict[str, Any]) -> Answer:
        answer = Answer(500, [], b"")

        def start_response(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            answer.status = int(status[:3])
            answer.headers = [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]

        response: Any = self.handler(environ, start_response)
        try:
            answer.body = _spooled(response) if response.streaming else response.content
        finally:
            response.close()
        return answer


def _is_slow(path: str, environ: dict[str, Any]) -> bool:
    upload = environ.get("CONTENT_TYPE", "").startswith("multipart/")
    return upload or "/blobs/" in path or path.startswith(SLOW_PREFIXES) or path.endswith(SLOW_SUFFIXES)


def _spooled(chunks: Iterable[bytes]) -> IO[bytes]:
    spool = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
    for chunk in chunks:
        spool.write(chunk)
    spool.seek(0)
    return spool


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
