"""Closes a client's connection, which ASGI has no message for.

The server keeps its sockets to itself, so they are found among the process's open files.
"""

import asyncio
import contextlib
import os
import socket
import struct
import sys
from collections.abc import Iterator

from workbench.server.protocol import STALLED_SECONDS, Scope

# Hang-ups are gathered for this long, since each search goes through every open file.
GATHER_SECONDS = 0.2
UNSENT_BYTES = 128 * 1024

# A connection's two ends: the client's host and port, and ours.
Ends = tuple[str, int, int]


def _open_sockets() -> Iterator[socket.socket]:
    for name in os.listdir("/dev/fd") if sys.platform != "win32" else ():  # noqa: PTH208
        # Borrowed and never duplicated: closing a duplicate of SQLite's file would drop this process's locks on it.
        try:
            borrowed = socket.socket(fileno=int(name))
        except OSError:
            continue
        try:
            if borrowed.family in (socket.AF_INET, socket.AF_INET6):
                yield borrowed
        finally:
            borrowed.detach()


def _reset(connections: set[Ends]) -> None:
    for candidate in _open_sockets():
        with contextlib.suppress(OSError):
            if (*candidate.getpeername()[:2], candidate.getsockname()[1]) in connections:
                # Discards what is unsent, which a client that reads nothing would otherwise keep in the kernel.
                candidate.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                candidate.shutdown(socket.SHUT_RDWR)


class HangUps:
    def __init__(self) -> None:
        self.pending: set[Ends] = set()
        self.search: asyncio.Future[None] | None = None

    async def hang_up(self, scope: Scope) -> None:
        """Await it before ending the response, or the client would take the part that it got for the whole."""
        if scope.get("client") and scope.get("server"):
            self.pending.add((scope["client"][0], int(scope["client"][1]), int(scope["server"][1])))
            self.search = self.search or asyncio.ensure_future(self._search())
            await asyncio.shield(self.search)

    async def _search(self) -> None:
        await asyncio.sleep(GATHER_SECONDS)
        connections, self.pending, self.search = self.pending, set(), None
        await asyncio.to_thread(_reset, connections)


def bound_unread_answers(scope: Scope) -> None:
    """Has Linux keep little for a client that reads nothing, and drop it even after its answer has been handed over."""
    if sys.platform == "linux" and scope.get("server"):
        for candidate in _open_sockets():
            with contextlib.suppress(OSError):
                # The connections so far, and the listener, from which later ones inherit these.
                if str(candidate.getsockname()[1]) == str(scope["server"][1]):
                    candidate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, UNSENT_BYTES)
                    candidate.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 2 * STALLED_SECONDS * 1000)
