"""Django's answer to a request. A download is made a piece at a time, each once the client has read the one before."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.core.handlers.wsgi import WSGIHandler
from django.db import connection

from tenancy.errors import NotFound
from tenancy.text.json import MAX_JSON_BYTES
from workbench.admission.callers import Caller, identify_afresh
from workbench.admission.calls import Call
from workbench.admission.memory import note_garbage
from workbench.http.admission import CALL

PIECE_BYTES = 256 * 1024
PIECE_SECONDS = 0.05


class Pieces:
    def __init__(self, response: Any, call: Call) -> None:
        self.response = response
        self.chunks: Iterator[bytes] = iter(response)
        self.call = call
        self.caller: Caller | None = None
        self.finished = False

    def next(self) -> bytes:
        """Runs on any thread of the pool, and leaves nothing behind in that thread's connection."""
        self.call.tag_logs()
        # An open cursor would tie the download to this connection, so `iterator()` reads all its rows at once here.
        chunked, connection.features.can_use_chunked_reads = connection.features.can_use_chunked_reads, False
        try:
            piece = self._read()
        finally:
            connection.features.can_use_chunked_reads = chunked
        # A reader can make a download last for hours, and must not get what is written after they lose their place.
        if self.caller or not self.finished:
            caller = identify_afresh(self.call)
            if caller != (self.caller or caller):
                raise NotFound
            self.caller = caller
        return piece

    def _read(self) -> bytes:
        piece, until = bytearray(), time.monotonic() + PIECE_SECONDS
        for chunk in self.chunks:
            piece += chunk
            if len(piece) >= PIECE_BYTES or time.monotonic() > until:
                break
        else:
            self.finished = True
        return bytes(piece)


@dataclass(slots=True)
class Answer:
    status: int
    headers: list[tuple[bytes, bytes]]
    content: bytes = b""
    # What follows `content`, if that is not all. Whoever sends it closes its response.
    rest: Pieces | None = None


def answer_to(handler: WSGIHandler, environ: dict[str, Any]) -> Answer:
    answer = _handled(handler, environ)
    # Any more than this is an uploaded file, which stays on disk.
    note_garbage(received=min(environ["wsgi.input"].tell(), MAX_JSON_BYTES), sent=len(answer.content))
    return answer


def _handled(handler: WSGIHandler, environ: dict[str, Any]) -> Answer:
    answer = Answer(500, [])

    def start_response(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
        answer.status = int(status[:3])
        answer.headers = [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]

    response: Any = handler(environ, start_response)
    try:
        if not response.streaming:
            answer.content = response.content
        elif environ["REQUEST_METHOD"] != "HEAD":
            pieces = Pieces(response, environ[CALL])
            answer.content = pieces.next()
            answer.rest = None if pieces.finished else pieces
    finally:
        if not answer.rest:
            response.close()
    return answer
