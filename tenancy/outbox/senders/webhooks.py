"""Sends one webhook request, as the Standard Webhooks specification describes it."""

import contextlib
import socket
import threading
from collections.abc import Iterator
from functools import cache
from http.client import HTTPConnection, HTTPException
from ssl import SSLContext, create_default_context
from urllib.parse import urlsplit

from django.conf import settings
from django.utils import timezone
from standardwebhooks import Webhook as Signer

from tenancy.errors import Refusal
from tenancy.outbox.actions.attempts import MAX_ERROR_LENGTH, Outcome
from tenancy.outbox.actions.webhooks import signing_secrets
from tenancy.outbox.destinations import require_permitted
from tenancy.outbox.models import Delivery, Webhook

CONNECT_SECONDS = 5
ANSWER_SECONDS = 15
# Of a host's addresses. Few enough that all of them timing out still ends within the lease.
MAX_ADDRESSES = 4


def post(hook: Webhook, delivery: Delivery, *, seconds: float = ANSWER_SECONDS) -> Outcome:
    """Follows no redirect and uses no proxy, since either would reach an address that was not checked."""
    url, headers = urlsplit(hook.url), _headers(hook, delivery)
    host, port = url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    try:
        with (
            _connect(host, port) as plain,
            _deadline(plain, seconds),
            contextlib.closing(HTTPConnection(host, port)) as connection,
        ):
            connection.sock = _tls().wrap_socket(plain, server_hostname=host) if url.scheme == "https" else plain
            target = (url.path or "/") + (f"?{url.query}" if url.query else "")
            connection.request("POST", target, delivery.payload.encode(), {"Host": url.netloc, **headers})
            with connection.getresponse() as response:
                if 200 <= response.status < 300:
                    return Outcome(status=response.status)
                words = response.read1(MAX_ERROR_LENGTH).decode(errors="replace")
    except (OSError, HTTPException) as error:
        return Outcome(f"No answer: {getattr(error, 'strerror', None) or error}.")
    if 300 <= response.status < 400:
        words = "Redirects are not followed."
    wait = response.getheader("Retry-After", "")
    return Outcome(
        f"Answered {response.status}. {words}".strip(),
        response.status,
        final=response.status == 410,
        retry_after=int(wait[:9]) if wait.isdecimal() else 0,
    )


def _headers(hook: Webhook, delivery: Delivery) -> dict[str, str]:
    now = timezone.now()
    signatures = [Signer(secret).sign(delivery.id, now, delivery.payload) for secret in signing_secrets(hook)]
    return {
        "Content-Type": "application/json",
        "User-Agent": "Workbench",
        "Connection": "close",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }


def _connect(host: str, port: int) -> socket.socket:
    # Resolves once and connects to that very address, so that a name cannot change between the check and the request.
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    failures: list[Exception] = []
    for address in addresses[:MAX_ADDRESSES]:
        try:
            require_permitted(host, address, settings.HUB.webhook_private_hosts)
            return socket.create_connection((address, port), CONNECT_SECONDS)
        except (Refusal, OSError) as failure:
            failures.append(failure)
    raise next((failure for failure in failures if isinstance(failure, OSError)), failures[0])


@contextlib.contextmanager
def _deadline(connection: socket.socket, seconds: float) -> Iterator[None]:
    """A socket's own timeout starts anew with each byte, so a receiver that trickles could hold on for ever."""
    passed = threading.Event()

    def hang_up() -> None:
        passed.set()
        with contextlib.suppress(OSError):
            handle.shutdown(socket.SHUT_RDWR)

    connection.settimeout(None)
    # TLS takes the socket over, so the timer needs a handle of its own.
    with connection.dup() as handle:
        timer = threading.Timer(seconds, hang_up)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            if passed.is_set():
                raise TimeoutError(f"gave up after {seconds:g} seconds")


@cache
def _tls() -> SSLContext:
    return create_default_context()
