"""A durable queue of cleanups. Each step commits together with what is left to do, so a kill loses and repeats nothing.

The change that queues one must already hold without it: nothing that anyone may do waits on the worker.
"""

import logging
import time
from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any, NamedTuple

from django.db import OperationalError, transaction
from django.db.models import Min
from django.utils import timezone

from tenancy.db.locks import giving_way, require_transaction
from tenancy.models import Cleanup

logger = logging.getLogger(__name__)

# The most rows that one step should write.
STEP_ROWS = 500
RETRY_WHEN_BUSY = timedelta(seconds=1)
RETRY_AFTER_FAULT = timedelta(minutes=1)
# How long the worker leaves a cleanup to the request that is finishing it.
ATTENDED_FOR = timedelta(seconds=30)
# Then the worker's other jobs get their turn.
SHIFT_SECONDS = 5

State = dict[str, Any]


class Task(NamedTuple):
    """A kind of cleanup. List it in `workbench.operations.jobs`, and never change its name, which is stored."""

    name: str
    # Does a small part of the work, inside a transaction. Returns the next state, as JSON, or None once done.
    step: Callable[[State], State | None]

    def queue(self, customer_id: str, state: State) -> Cleanup:
        """Call inside the change's transaction."""
        require_transaction()
        return Cleanup.objects.create(task=self.name, customer_id=customer_id, state=state)

    def start(self, customer_id: str, state: State) -> Cleanup | None:
        """Like `queue`, but takes the first step now, so that a small case is finished when the request is."""
        left = self.step(state)
        return None if left is None else self.queue(customer_id, left)

    def finish(self, cleanup: Cleanup) -> None:
        """Takes a queued cleanup's steps here, resting as the worker does. The worker goes on if this process dies."""
        while True:
            started = time.monotonic()
            with transaction.atomic():
                latest = Cleanup.objects.select_for_update().filter(id=cleanup.id).first()
                if latest is None:
                    return
                left = self.step(dict(latest.state))
                _save(latest, left, ATTENDED_FOR)
            if left is None:
                return
            time.sleep(time.monotonic() - started)


def work(tasks: Collection[Task]) -> None:
    """Gives each waiting customer one step in turn, for a while."""
    stop_at = time.monotonic() + SHIFT_SECONDS
    while time.monotonic() < stop_at and (customer_ids := waiting_customers()):
        for customer_id in customer_ids:
            started = time.monotonic()
            if started > stop_at:
                return
            take_step(tasks, customer_id)
            # Resting as long as it worked leaves the processor, and SQLite's one write lock, to requests.
            time.sleep(time.monotonic() - started)


def waiting_customers() -> list[str]:
    """Whoever was served longest ago comes first."""
    customers = Cleanup.objects.filter(due_at__lte=timezone.now()).values("customer_id").annotate(since=Min("due_at"))
    return [customer["customer_id"] for customer in customers.order_by("since")]


@transaction.atomic
def take_step(tasks: Collection[Task], customer_id: str) -> None:
    due = Cleanup.objects.filter(customer_id=customer_id, due_at__lte=timezone.now()).order_by("due_at")
    cleanup = due.select_for_update(skip_locked=True).first()
    if cleanup is None:
        return
    delay = timedelta()
    try:
        with transaction.atomic(), giving_way():
            left = {task.name: task for task in tasks}[cleanup.task].step(dict(cleanup.state))
    except OperationalError as error:
        logger.info("The cleanup %s is waiting: %s", cleanup.task, error)
        left, delay = cleanup.state, RETRY_WHEN_BUSY
    except Exception:
        logger.exception("The cleanup %s failed, and will be tried again", cleanup.task)
        left, delay = cleanup.state, RETRY_AFTER_FAULT
    _save(cleanup, left, delay)


def _save(cleanup: Cleanup, left: State | None, delay: timedelta) -> None:
    if left is None:
        cleanup.delete()
    else:
        cleanup.state, cleanup.due_at = left, timezone.now() + delay
        cleanup.save()
