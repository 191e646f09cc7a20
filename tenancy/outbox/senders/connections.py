"""Connections to webhooks and providers: only to permitted addresses, bounded in time, and kept for reuse."""

import io
import socket
import threading
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from math import inf
from ssl import SSLContext, create_default_context
from typing import Any
from urllib.parse import urlsplit

from tenancy.errors import Refusal
from tenancy.outbox.destinations import not_public, require_permitted
from tenancy.outbox.models import Webhook

CONNECT_SECONDS = 5
# Of a host's addresses. Few enough that all of them timing out still ends within the lease.
MAX_ADDRESSES = 4
# Below the five seconds after which common servers close an idle connection.
IDLE_SECONDS = 2
# A name that moves to another address is followed within this time.
LIFE_SECONDS = 30
# The allowance of benches' own webhooks in each worker, apart from the operator's: in use, and kept for reuse.
BENCHES_IN_USE = 200
BENCHES_KEPT = 50

# Never shared between webhooks, so that none can ride on an address that only another may reach.
_idle: dict[tuple[str, str], list["Connection"]] = {}
_idle_lock = threading.Lock()


class Connection:
    """A socket, as `http.client` uses one, whose reads and writes all end by `deadline`.

    A socket's own timeout starts anew with each byte, so a receiver that trickles could hold on for ever.
    """

    def __init__(
        self, address: str, allowed: Collection[str] | None, *, owner: str = "", deadline: float = inf
    ) -> None:
        """`allowed` lists private hosts, or is None for a bench's own webhook.

        A deadline that is given here bounds resolving and connecting too.
        """
        self.of_bench = allowed is None
        url = urlsplit(address)
        self.key, self.host, self.deadline = (owner, address), url.hostname or "", deadline
        self.socket = _connect(self.host, url.port or (443 if url.scheme == "https" else 80), allowed, deadline)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if url.scheme == "https":
            self.socket.settimeout(_seconds_to_connect(deadline))
            self.socket = _tls().wrap_socket(self.socket, server_hostname=self.host)
        self.keep_until = self.opened = time.monotonic()

    def timed(self) -> socket.socket:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self.socket.settimeout(left)
        return self.socket

    def sendall(self, data: bytes) -> None:
        while data:
            data = data[self.timed().send(data) :]

    def makefile(self, mode: str) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self))

    def close(self) -> None:
        """`http.client` calls this before it has read the last answer. `release` ends the connection."""

    def release(self, *, reusable: bool) -> None:
        if not reusable:
            self.socket.close()
            return
        self.keep_until = min(time.monotonic() + IDLE_SECONDS, self.opened + LIFE_SECONDS)
        with _idle_lock:
            if self.of_bench and sum(one.of_bench for kept in _idle.values() for one in kept) >= BENCHES_KEPT:
                self.socket.close()
            else:
                _idle.setdefault(self.key, []).append(self)


class _Reader(io.RawIOBase):
    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self.connection.timed().recv_into(buffer)


def kept_connection(hook: Webhook) -> Connection | None:
    with _idle_lock:
        kept = _idle.get((hook.id, hook.url), [])
        while kept:
            connection = kept.pop()
            if time.monotonic() < connection.keep_until:
                return connection
            connection.release(reusable=False)
    return None


def close_idle() -> None:
    now = time.monotonic()
    with _idle_lock:
        for key, kept in list(_idle.items()):
            while kept and kept[0].keep_until <= now:
                kept.pop(0).release(reusable=False)
            if not kept:
                del _idle[key]


def _seconds_to_connect(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return min(left, CONNECT_SECONDS)


def _resolve(host: str, port: int, deadline: float) -> list[Any]:
    if deadline == inf:
        return socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    # The system's resolver takes no timeout, so it is left behind on a thread of its own.
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(_resolve, host, port, inf).result(_seconds_to_connect(deadline))
    finally:
        thread.shutdown(wait=False)


def _connect(host: str, port: int, allowed: Collection[str] | None, deadline: float) -> socket.socket:
    # Resolves once and connects to that very address, so that a name cannot change between the check and the request.
    try:
        addresses = [str(found[4][0]) for found in _resolve(host, port, deadline)]
    except socket.gaierror:
        if allowed is not None:
            raise
        # As for a private name, so that a stranger cannot tell which names exist on the operator's network.
        raise not_public(host) from None
    failures: list[Exception] = []
    for address in addresses[:MAX_ADDRESSES]:
        try:
            require_permitted(host, address, allowed)
            return socket.create_connection((address, port), _seconds_to_connect(deadline))
        except (Refusal, OSError) as failure:
            failures.append(failure)
    raise next((failure for failure in failures if isinstance(failure, OSError)), failures[0])


@cache
def _tls() -> SSLContext:
    return create_default_context()
