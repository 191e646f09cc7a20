"""Hands out attempts to workers, each to exactly one, and records how they went."""

import random
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from tenancy.db.sql import fetch_prepared
from tenancy.outbox.models import Delivery, State

# Well above the time that one attempt may take.
LEASE = timedelta(seconds=60)
# The wait after each failure, in seconds: a little over three days in all.
BACK_OFF = (5, 30, 120, 300, 900, 1800, 3600, 7200, 14400, 28800, 43200, 86400, 86400)
HISTORY_LENGTH = 20
MAX_ERROR_LENGTH = 300

_DUE = """
SELECT w.id FROM outbox_webhook w WHERE NOT w.paused AND (
    SELECT min(next_attempt_at) FROM outbox_delivery WHERE webhook_id = w.id AND next_attempt_at IS NOT NULL
) <= %(now)s
UNION ALL
SELECT NULL WHERE EXISTS (SELECT 1 FROM outbox_delivery WHERE webhook_id IS NULL AND next_attempt_at <= %(now)s)"""


class Outcome(NamedTuple):
    # Empty if it was delivered.
    error: str = ""
    # The receiver's HTTP or SMTP status, if it answered.
    status: int | None = None
    # Trying again cannot help.
    final: bool = False
    # The least wait, in seconds, that the receiver asked for.
    retry_after: int = 0


class Attempt(NamedTuple):
    delivery: Delivery
    outcome: Outcome
    seconds: float


def due_receivers() -> list[str | None]:
    """The ids of webhooks with something due, and None if mail is. This is all that an idle worker asks."""
    return [webhook_id for (webhook_id,) in fetch_prepared(_DUE, {"now": timezone.now()})]


@transaction.atomic
def claim(webhook_id: str | None, limit: int) -> list[Delivery]:
    now = timezone.now()
    due = Delivery.objects.filter(webhook_id=webhook_id, next_attempt_at__lte=now).order_by("next_attempt_at")
    claimed = list(due.select_related("webhook").select_for_update(skip_locked=True, of=["self"])[:limit])
    leased = Delivery.objects.filter(id__in=[delivery.id for delivery in claimed])
    leased.update(attempts=F("attempts") + 1, next_attempt_at=now + LEASE)
    for delivery in claimed:
        delivery.attempts += 1
    return claimed


@transaction.atomic
def settle(attempts: Iterable[Attempt]) -> None:
    now = timezone.now()
    for delivery, outcome, seconds in attempts:
        # A receiver's words may hold anything, and PostgreSQL cannot store a NUL.
        error = "".join(char if char.isprintable() else " " for char in outcome.error[:MAX_ERROR_LENGTH])
        entry = {"at": now.isoformat(), "status": outcome.status, "error": error or None, "ms": round(seconds * 1000)}
        history = [*delivery.history, entry][-HISTORY_LENGTH:]
        # An attempt that outlived its lease has been followed by another, which has the last word.
        row = Delivery.objects.filter(id=delivery.id, attempts=delivery.attempts)
        if not outcome.error:
            row.update(history=history, state=State.DELIVERED, next_attempt_at=None, mail="")
        elif outcome.final or delivery.failures >= len(BACK_OFF):
            row.update(history=history, state=State.FAILED, next_attempt_at=None, failures=delivery.failures + 1)
        else:
            # The jitter keeps a backlog from returning all at once.
            wait = max(BACK_OFF[delivery.failures] * random.uniform(1, 1.2), min(outcome.retry_after, BACK_OFF[-1]))
            row.update(history=history, next_attempt_at=now + timedelta(seconds=wait), failures=delivery.failures + 1)
