"""Counts the streams that this worker holds open for each bench and each caller."""

from collections import Counter
from threading import Lock
from typing import NamedTuple

from tenancy.errors import TooFast

RETRY_SECONDS = 5

_open: Counter[str] = Counter()
_lock = Lock()


class Limit(NamedTuple):
    # A bench's id, or what admission knows the caller by.
    key: str
    most: int
    whose: str


def register(limits: list[Limit]) -> None:
    with _lock:
        for limit in limits:
            if _open[limit.key] >= limit.most:
                detail = f"{limit.whose} {limit.most:,} streams open, the most allowed. Close one first."
                raise TooFast("too_many_streams", detail, retryAfter=RETRY_SECONDS)
        _open.update(limit.key for limit in limits)


def unregister(limits: list[Limit]) -> None:
    with _lock:
        for limit in limits:
            _open[limit.key] -= 1
            if not _open[limit.key]:
                del _open[limit.key]
