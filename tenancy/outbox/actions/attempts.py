"""Hands out attempts to workers, each to exactly one, and records how they went."""

import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import orjson
from django.db import transaction
from django.utils import timezone

from tenancy.db.sql import execute_prepared, fetch_prepared, on_postgresql
from tenancy.outbox.models import Delivery, Maker, Payload, State, Webhook

# Well above the time that one attempt may take.
LEASE = timedelta(seconds=60)
# The wait after each failure, in seconds: a little over three days in all.
BACK_OFF = (5, 30, 120, 300, 900, 1800, 3600, 7200, 14400, 28800, 43200, 86400, 86400)
HISTORY_LENGTH = 20
MAX_ERROR_LENGTH = 300

_HAS_DUE = """NOT w.paused AND (
    SELECT min(next_attempt_at) FROM outbox_delivery WHERE webhook_id = w.id AND next_attempt_at IS NOT NULL
) <= %(now)s"""
_DUE = f"""
SELECT NULL WHERE EXISTS (SELECT 1 FROM outbox_delivery WHERE webhook_id IS NULL AND next_attempt_at <= %(now)s)
UNION ALL
SELECT w.id FROM outbox_webhook w WHERE w.of_bench = FALSE AND {_HAS_DUE}"""
_DUE_OF_BENCHES = f"""
SELECT w.id, w.maker_id, w.tenant_id, w.failing FROM outbox_webhook w WHERE w.of_bench = TRUE AND {_HAS_DUE}"""

_CLAIM = """
WITH picked AS MATERIALIZED (
    SELECT id FROM outbox_delivery
    WHERE webhook_id {receiver} AND tenant_id {comparison} %(tenant)s AND next_attempt_at <= %(now)s
    ORDER BY webhook_id, tenant_id, next_attempt_at LIMIT {limit:d} {lock}
)
UPDATE outbox_delivery SET attempts = attempts + 1, next_attempt_at = %(until)s WHERE id IN (SELECT id FROM picked)
RETURNING tenant_id, id, attempts, failures, CAST(history AS text), mail, event_id,
    (SELECT body FROM outbox_payload p WHERE p.id = event_id)"""

# An attempt that outlived its lease has been followed by another, which has the last word.
_SETTLE = """
UPDATE outbox_delivery SET history = %(history)s, state = %(state)s, next_attempt_at = %(next)s,
    failures = %(failures)s, failed_at = %(failed_at)s, mail = CASE WHEN %(failed)s THEN mail ELSE '' END
WHERE id = %(id)s AND attempts = %(attempts)s"""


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


class Due(NamedTuple):
    """A bench's own webhook, as the sharing out of attempts sees it."""

    webhook_id: str
    maker_id: str
    tenant_id: str
    failing: bool

    @classmethod
    def of(cls, hook: Webhook) -> "Due":
        return cls(hook.id, hook.maker_id, hook.tenant_id or "", hook.failing)

    @property
    def sharer(self) -> str:
        """One partner makes them for many customers, who must not wait for one another."""
        return Maker(self.maker_id, as_operator=False).user_id or self.tenant_id


@contextmanager
def bookkeeping() -> Iterator[None]:
    """A transaction whose commit does not wait for the disk. If a crash loses it, an attempt is only made again."""
    with transaction.atomic():
        if on_postgresql():
            execute_prepared("SELECT set_config('synchronous_commit', 'off', true)", [])
        yield


def due_receivers() -> list[str | None]:
    """The ids of the operator's webhooks with something due, and None if mail is."""
    return [webhook_id for (webhook_id,) in fetch_prepared(_DUE, {"now": timezone.now()})]


def due_of_benches() -> list[Due]:
    return [Due(*row) for row in fetch_prepared(_DUE_OF_BENCHES, {"now": timezone.now()})]


@transaction.atomic(savepoint=False)
def claim(webhook_id: str | None, limit: int, after: str = "") -> list[Delivery]:
    """Tenants take turns, in the order of their ids. `after` is the tenant of the last that the caller claimed."""
    # Sign-in mail has no tenant. Somebody is waiting for it, so it gets half of every turn.
    claimed = _claim(None, (limit + 1) // 2, "=", "") if webhook_id is None else []
    for comparison in (">", "<="):
        if len(claimed) < limit:
            claimed += _claim(webhook_id, limit - len(claimed), comparison, after)
    return claimed


def with_webhooks(claimed: Sequence[Delivery]) -> list[Delivery]:
    """Loads them in one statement, and drops any delivery whose webhook has just been deleted."""
    ids = {delivery.webhook_id for delivery in claimed if delivery.webhook_id}
    hooks = {hook.id: hook for hook in Webhook._base_manager.filter(id__in=ids)}
    kept = [delivery for delivery in claimed if delivery.webhook_id is None or delivery.webhook_id in hooks]
    for delivery in kept:
        delivery.webhook = hooks.get(delivery.webhook_id or "")
    return kept


def _claim(webhook_id: str | None, limit: int, comparison: str, tenant_id: str) -> list[Delivery]:
    statement = _CLAIM.format(
        receiver="= %(webhook)s" if webhook_id else "IS NULL",
        comparison=comparison,
        limit=limit,
        lock="FOR UPDATE SKIP LOCKED" if on_postgresql() else "",
    )
    now = timezone.now()
    rows = fetch_prepared(statement, {"webhook": webhook_id, "tenant": tenant_id, "now": now, "until": now + LEASE})
    return [
        Delivery(
            id=id_,
            webhook_id=webhook_id,
            tenant_id=tenant,
            attempts=attempts,
            failures=failures,
            history=orjson.loads(history),
            mail=mail,
            event=Payload(id=event_id, body=body) if event_id else None,
        )
        for tenant, id_, attempts, failures, history, mail, event_id, body in sorted(rows)
    ]


def settle(attempts: Sequence[Attempt]) -> None:
    now = timezone.now()
    with bookkeeping():
        for attempt in attempts:
            execute_prepared(_SETTLE, _settled(attempt, now))
    # After the commit: deleting a webhook locks it first, and then its deliveries.
    latest = {one.delivery.webhook_id: one for one in attempts}
    for delivery, outcome, _ in latest.values():
        if delivery.webhook and delivery.webhook.failing != bool(outcome.error):
            Webhook._base_manager.filter(id=delivery.webhook.id).update(failing=bool(outcome.error))


def _settled(attempt: Attempt, now: datetime) -> dict[str, Any]:
    delivery, outcome, seconds = attempt
    # A receiver's words may hold anything, and PostgreSQL cannot store a NUL.
    error = "".join(char if char.isprintable() else " " for char in outcome.error[:MAX_ERROR_LENGTH])
    entry = {"at": now.isoformat(), "status": outcome.status, "error": error or None, "ms": round(seconds * 1000)}
    state, next_attempt_at = State.FAILED if error else State.DELIVERED, None
    if error and not outcome.final and delivery.failures < len(BACK_OFF):
        # The jitter keeps a backlog from returning all at once.
        wait = max(BACK_OFF[delivery.failures] * random.uniform(1, 1.2), min(outcome.retry_after, BACK_OFF[-1]))
        state, next_attempt_at = State.PENDING, now + timedelta(seconds=wait)
    return {
        "id": delivery.id,
        "attempts": delivery.attempts,
        "history": orjson.dumps([*delivery.history, entry][-HISTORY_LENGTH:]).decode(),
        "state": state.value,
        "next": next_attempt_at,
        "failures": delivery.failures + bool(error),
        "failed_at": now if error else None,
        "failed": bool(error),
    }
