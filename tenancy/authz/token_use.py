"""When each token was last used, to the hour. A request only notes it in memory; `save_uses` writes it later."""

import time
from datetime import UTC, datetime
from threading import Lock

from django.db import transaction
from django.db.models import Q

from tenancy.db.sql import among
from tenancy.models import Token

HOUR = 3600

_lock = Lock()
# By token id, the hour of its last use, in hours since the epoch.
_noted: dict[str, int] = {}
_unsaved: dict[str, int] = {}


def _this_hour() -> int:
    return int(time.time()) // HOUR


def note_use(token_id: str) -> None:
    hour = _this_hour()
    if _noted.get(token_id) != hour:
        with _lock:
            _noted[token_id] = _unsaved[token_id] = hour


def has_unsaved_uses() -> bool:
    return bool(_unsaved)


def save_uses() -> None:
    """Writes each token at most once an hour. What a failure leaves unwritten is tried again by the next call."""
    with _lock:
        uses = dict(_unsaved)
    for hour in set(uses.values()):
        _write([token_id for token_id, used in uses.items() if used == hour], datetime.fromtimestamp(hour * HOUR, UTC))
    with _lock:
        for token_id, _ in uses.items() & _unsaved.items():
            del _unsaved[token_id]
        now = _this_hour()
        for token_id in [token_id for token_id, hour in _noted.items() if hour < now]:
            del _noted[token_id]


@transaction.atomic
def _write(token_ids: list[str], hour: datetime) -> None:
    behind = Token.objects.filter(Q(last_used_at=None) | Q(last_used_at__lt=hour), id__in=among(token_ids))
    # A locked token is being revoked or paused, or written by another process. Waiting for it could deadlock.
    free = behind.select_for_update(skip_locked=True, no_key=True).values_list("id", flat=True)
    Token.objects.filter(id__in=among(free)).update(last_used_at=hour)
