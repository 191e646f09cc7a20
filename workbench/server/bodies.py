"""Receives a request's body on the event loop, within the limits on size and time."""

import asyncio
import contextlib
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.utils.http import parse_header_parameters

from tenancy.errors import DiskFull, Invalid, Refusal, TooLarge
from tenancy.text.json import MAX_JSON_BYTES
from workbench.server.protocol import Receive

# A larger body waits for its turn in a temporary file.
IN_MEMORY_BYTES = 128 * 1024
# The largest file, and room for the form around it.
MAX_MULTIPART_BYTES = 25 * 1024 * 1024 + 64 * 1024
IDLE_SECONDS = 30
DISCARD_SECONDS = 0.5


class TooSlow(Refusal):
    status = 408


class Spool(SpooledTemporaryFile[bytes]):
    def __exit__(self, *error: object) -> None:
        """Closes it off the loop, as it was written."""
        asyncio.get_running_loop().run_in_executor(None, self._close_quietly)

    def _close_quietly(self) -> None:
        # After a write that found the disk full, closing tries that write again.
        with contextlib.suppress(OSError):
            self.close()


def has_body(environ: dict[str, Any]) -> bool:
    declared = environ.get("CONTENT_LENGTH", "") not in ("", "0")
    return declared or "HTTP_TRANSFER_ENCODING" in environ or environ["SERVER_PROTOCOL"] >= "HTTP/2"


async def read_body(environ: dict[str, Any], receive: Receive) -> IO[bytes] | None:
    """Sets the true `CONTENT_LENGTH`, without which Django reads a chunked body as empty. None if the client left."""
    _check_content_type(environ.get("CONTENT_TYPE", ""))
    if not has_body(environ):
        return BytesIO()
    declared = environ.get("CONTENT_LENGTH", "")
    multipart = environ.get("CONTENT_TYPE", "").startswith("multipart/")
    limit = MAX_MULTIPART_BYTES if multipart else MAX_JSON_BYTES
    size, more = int(declared) if declared.isdigit() else 0, True
    body = BytesIO() if 0 < size <= IN_MEMORY_BYTES else Spool(IN_MEMORY_BYTES)
    with contextlib.ExitStack() as on_failure:
        on_failure.enter_context(body)
        while more and size <= limit:
            try:
                async with asyncio.timeout(IDLE_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise TooSlow("too_slow", f"The body stalled for {IDLE_SECONDS} seconds. Send it again.") from None
            if message["type"] != "http.request":
                return None
            try:
                await _write(body, message.get("body", b""))
            except OSError:
                raise DiskFull from None
            size, more = body.tell(), message.get("more_body", False)
        if size > limit:
            raise TooLarge("too_large", "An upload is at most 25 MiB." if multipart else "A body is at most 1 MiB.")
        if declared.isdigit() and size != int(declared):
            return None
        on_failure.pop_all()
    environ["CONTENT_LENGTH"] = str(size)
    body.seek(0)
    return body


async def _write(body: IO[bytes], chunk: bytes) -> None:
    if body.tell() + len(chunk) <= IN_MEMORY_BYTES:
        body.write(chunk)
        return

    def write_through() -> None:
        body.write(chunk)
        body.flush()

    # A busy disk can hold a write for seconds, and on the loop that would hold everyone.
    await asyncio.to_thread(write_through)


def _check_content_type(header: str) -> None:
    # Django decodes the request with whatever codec this names, before any middleware could catch the error.
    if ";" not in header:
        return
    with contextlib.suppress(LookupError, ValueError):
        if parse_header_parameters(header)[1].get("charset", "utf-8").lower() in ("utf-8", "utf8", "us-ascii"):
            return
    raise Invalid("invalid_content_type", "Send the body in UTF-8, and say so in a well-formed Content-Type.")


async def discard(receive: Receive) -> None:
    # Many clients read nothing until they have sent everything, and would see a broken pipe instead of the refusal.
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(DISCARD_SECONDS):
            while (await receive()).get("more_body"):
                pass
