"""Makes a request act once: the first to claim a key runs, and its repeats get the answer that it kept.

A claim is a row, and holds no lock or transaction open while its request runs.
"""

import base64
import hashlib
import logging
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

import orjson
from django.core.files.uploadedfile import UploadedFile
from django.db import DatabaseError, IntegrityError, transaction
from django.http import HttpResponse, HttpResponseBase
from django.utils import timezone
from django.utils.crypto import salted_hmac

from tenancy.encryption import encrypt, unseal
from tenancy.errors import Conflict
from tenancy.models import KeptResult

KEPT_FOR = timedelta(hours=1)
# After this long, a request that never finished is taken to have died with its server.
ABANDONED_AFTER = timedelta(minutes=10)
WAIT_SECONDS = 10.0
POLL_SECONDS = 0.05
MAX_KEPT_BYTES = 1024 * 1024

logger = logging.getLogger(__name__)


class Kept(NamedTuple):
    """A response, with what its entry point must know to decide who may have it again."""

    response: HttpResponse
    facts: dict[str, Any]


def fingerprint(*parts: Any) -> str:
    """Keyed, since a form may hold a password. The order of a mapping's keys does not count."""
    text = orjson.dumps(parts, default=_file_digest, option=orjson.OPT_SORT_KEYS)
    return salted_hmac("idempotency", text, algorithm="sha256").hexdigest()


def _file_digest(file: "UploadedFile[bytes]") -> list[str | None]:
    digest = hashlib.sha256()
    for chunk in file.chunks():
        digest.update(chunk)
    file.seek(0)
    return [file.name, digest.hexdigest()]


def claim(key: str) -> Kept | None:
    """None if the key is new: the caller then acts, inside `holding`. A repeat waits for the first's answer."""
    deadline = time.monotonic() + WAIT_SECONDS
    while time.monotonic() < deadline:
        now, row = timezone.now(), KeptResult.objects.filter(key=key).first()
        if row is None:
            if _insert(key):
                return None
        elif row.expires_at <= now:
            KeptResult.objects.filter(key=key, expires_at__lte=now).delete()
        elif row.answer is None:
            time.sleep(POLL_SECONDS)
        elif row.answer and now < row.created_at + KEPT_FOR:
            return unpacked(row.answer)
        else:
            raise Conflict("already_done", "This was done already, and its result is no longer kept.")
    raise Conflict("in_progress", "The hub is still working on this. Try again in a moment.", retryAfter=1)


def _insert(key: str) -> bool:
    try:
        with transaction.atomic():
            KeptResult.objects.create(key=key, expires_at=timezone.now() + ABANDONED_AFTER)
    except IntegrityError:
        return False
    return True


@contextmanager
def holding(key: str, spent_for: timedelta = KEPT_FOR) -> Iterator[Callable[..., None]]:
    """Yields `keep(response, user_id, **facts)`. Unless that is called, the key is free for another try."""
    outcome: dict[str, Any] = {}

    def keep(response: HttpResponseBase, user_id: str | None, **facts: Any) -> None:
        now = timezone.now()
        outcome.update(answer=_packed(response, facts), user_id=user_id, created_at=now, expires_at=now + spent_for)

    try:
        yield keep
    finally:
        row = KeptResult.objects.filter(key=key)
        try:
            if outcome:
                row.update(**outcome)
            else:
                row.delete()
        except DatabaseError:
            # The sender must still get the answer, which may hold the only copy of a secret.
            logger.exception("Could not record the result of a request")


def _packed(response: HttpResponseBase, facts: dict[str, Any]) -> str:
    if not isinstance(response, HttpResponse) or len(body := zlib.compress(response.content, 1)) > MAX_KEPT_BYTES:
        return ""
    answer = {
        "status": response.status_code,
        "headers": dict(response.headers),
        "cookies": [cookie.OutputString() for cookie in response.cookies.values()],
        "body": base64.b64encode(body).decode(),
        "facts": facts,
    }
    return encrypt(orjson.dumps(answer).decode())


def unpacked(sealed: str) -> Kept:
    answer = orjson.loads(unseal(sealed))
    body = zlib.decompress(base64.b64decode(answer["body"]))
    response = HttpResponse(body, status=answer["status"], headers=answer["headers"])
    for cookie in answer["cookies"]:
        response.cookies.load(cookie)
    return Kept(response, answer["facts"])


def prune() -> int:
    now = timezone.now()
    deleted = KeptResult.objects.filter(expires_at__lte=now).delete()[0]
    KeptResult.objects.filter(created_at__lte=now - KEPT_FOR).exclude(answer="").update(answer="")
    return deleted
