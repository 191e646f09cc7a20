"""Sends one webhook request, as the Standard Webhooks specification describes it."""

import contextlib
import math
import time
from datetime import UTC
from email.utils import parsedate_to_datetime
from http.client import HTTPConnection, HTTPException, HTTPResponse
from ssl import SSLError
from urllib.parse import urlsplit

from django.utils import timezone
from standardwebhooks import Webhook as Signer

from tenancy.outbox.actions.attempts import MAX_ERROR_LENGTH, Outcome
from tenancy.outbox.actions.webhooks import signing_secrets
from tenancy.outbox.destinations import private_hosts
from tenancy.outbox.models import Delivery, Webhook
from tenancy.outbox.senders.connections import Connection, kept_connection

ANSWER_SECONDS = 15
# The status decides. A body is waited for only briefly, for its words or to free the connection.
BODY_SECONDS = 0.5
MAX_BODY_BYTES = 4096


def post(hook: Webhook, delivery: Delivery, *, seconds: float = ANSWER_SECONDS) -> Outcome:
    """Follows no redirect and uses no proxy, since either would reach an address that was not checked."""
    headers = _headers(hook, delivery)
    try:
        if kept := kept_connection(hook):
            # The receiver may have closed it meanwhile.
            with contextlib.suppress(ConnectionError, SSLError):
                return _exchange(kept, hook.url, headers, delivery.payload, seconds)
        connection = Connection(hook.url, private_hosts(of_bench=hook.of_bench), owner=hook.id)
        return _exchange(connection, hook.url, headers, delivery.payload, seconds)
    except (OSError, HTTPException) as error:
        return Outcome(f"No answer: {getattr(error, 'strerror', None) or error}.")


def _exchange(connection: Connection, address: str, headers: dict[str, str], body: str, seconds: float) -> Outcome:
    url, client, reusable, words = urlsplit(address), HTTPConnection(connection.host, 80), False, b""
    client.sock, connection.deadline = connection, time.monotonic() + seconds
    try:
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        client.request("POST", target, body.encode(), {"Host": url.netloc, **headers})
        with client.getresponse() as response, contextlib.suppress(OSError, HTTPException):
            connection.deadline = time.monotonic() + BODY_SECONDS
            if not (response.will_close and 200 <= response.status < 300):
                words = response.read(MAX_BODY_BYTES)
                reusable = response.isclosed() and not response.will_close and response.status >= 200
    except TimeoutError:
        return Outcome(f"No answer: gave up after {seconds:g} seconds.")
    finally:
        connection.release(reusable=reusable)
    return _outcome(response, words[:MAX_ERROR_LENGTH].decode(errors="replace"))


def _outcome(response: HTTPResponse, words: str) -> Outcome:
    if 200 <= response.status < 300:
        return Outcome(status=response.status)
    if 300 <= response.status < 400:
        words = "Redirects are not followed."
    return Outcome(
        f"Answered {response.status}. {words}".strip(),
        response.status,
        final=response.status == 410,
        retry_after=_seconds_asked(response.getheader("Retry-After", "").strip()),
    )


def _seconds_asked(retry_after: str) -> int:
    if retry_after.isdecimal():
        return int(retry_after[:9])
    try:
        moment = parsedate_to_datetime(retry_after)
        return max(0, math.ceil((moment.replace(tzinfo=moment.tzinfo or UTC) - timezone.now()).total_seconds()))
    except (ValueError, OverflowError):
        return 0


def _headers(hook: Webhook, delivery: Delivery) -> dict[str, str]:
    now = timezone.now()
    signatures = [Signer(secret).sign(delivery.id, now, delivery.payload) for secret in signing_secrets(hook)]
    return {
        "Content-Type": "application/json",
        "User-Agent": "Workbench",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": " ".join(signatures),
    }
