"""One thread that polls the outbox and does all its bookkeeping.

Each attempt gets a short-lived thread that only talks to the receiver. So an idle worker is one thread and one database
connection, and a slow receiver holds nothing that another needs.
"""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Sequence

from django.db import DatabaseError, InterfaceError, connection, reset_queries

from tenancy.errors import Refusal
from tenancy.outbox.actions.attempts import Attempt, Outcome, claim, due_receivers, settle
from tenancy.outbox.events import wake_up
from tenancy.outbox.models import Delivery
from tenancy.outbox.senders import mail, webhooks
from workbench.operations.jobs import JOBS, Job

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
DRAIN_SECONDS = 5
ATTEMPTS_PER_RECEIVER = 8


class Worker:
    def __init__(self, jobs: Sequence[Job] = JOBS) -> None:
        self.next_runs = dict.fromkeys(jobs, 0.0)
        self.job_thread: threading.Thread | None = None
        # By webhook id, or None for mail. An attempt counts until it is settled.
        self.in_flight: Counter[str | None] = Counter()
        self.finished: deque[Attempt] = deque()
        self.stop_by: float | None = None
        self.thread = threading.Thread(target=self._run, name="outbox", daemon=True)

    def start(self) -> None:
        self.thread.start()

    def stop(self) -> None:
        """Gives attempts a moment to finish. Any that do not are made again when their lease ends."""
        self.stop_by = time.monotonic() + DRAIN_SECONDS
        wake_up.set()
        self.thread.join(DRAIN_SECONDS + POLL_SECONDS)

    def _run(self) -> None:
        healthy = True
        while self.stop_by is None or (self.in_flight.total() and time.monotonic() < self.stop_by):
            wake_up.clear()
            try:
                self._step()
                healthy = True
            except Exception as error:
                if healthy:
                    outage = isinstance(error, DatabaseError | InterfaceError)
                    logger.warning("Deliveries are waiting: %s", error, exc_info=not outage)
                healthy = False
                connection.close()
            if self.stop_by is None or self.in_flight.total():
                wake_up.wait(POLL_SECONDS)
        connection.close()

    def _step(self) -> None:
        reset_queries()
        if attempts := list(self.finished.copy()):
            # They stay in hand until this commits, so an outage loses no outcome.
            settle(attempts)
            for _ in attempts:
                self.in_flight[self.finished.popleft().delivery.webhook_id] -= 1
        if self.stop_by is not None:
            return
        for receiver in due_receivers():
            if room := ATTEMPTS_PER_RECEIVER - self.in_flight[receiver]:
                for delivery in claim(receiver, room):
                    threading.Thread(target=self._attempt, args=[delivery], name="attempt", daemon=True).start()
                    self.in_flight[receiver] += 1
        self._start_due_jobs()

    def _attempt(self, delivery: Delivery) -> None:
        started = time.monotonic()
        try:
            outcome = webhooks.post(delivery.webhook, delivery) if delivery.webhook else mail.send(delivery)
        except Refusal as refusal:
            outcome = Outcome(refusal.detail)
        except Exception as error:
            logger.exception("Could not send %s", delivery.id)
            outcome = Outcome(f"The hub failed with {type(error).__name__}. See its log.")
        if outcome.error and delivery.webhook_id is None and not delivery.failures:
            logger.warning("Mail %s was not sent. %s", delivery.id, outcome.error)
        self.finished.append(Attempt(delivery, outcome, time.monotonic() - started))
        wake_up.set()

    def _start_due_jobs(self) -> None:
        now = time.monotonic()
        due = [job for job, moment in self.next_runs.items() if moment <= now]
        if due and not (self.job_thread and self.job_thread.is_alive()):
            self.next_runs.update({job: now + job.every.total_seconds() for job in due})
            self.job_thread = threading.Thread(target=_run_jobs, args=[due], name="jobs", daemon=True)
            self.job_thread.start()


def _run_jobs(jobs: Sequence[Job]) -> None:
    for job in jobs:
        try:
            job.run()
        except Exception:
            logger.exception("The job %s failed", job.run)
            connection.close()
    connection.close()
