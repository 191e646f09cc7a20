"""One thread that polls the outbox and does all its bookkeeping.

Each attempt gets a short-lived thread that only talks to the receiver. So a slow receiver holds nothing
that another needs.
"""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Sequence

from django.db import DatabaseError, InterfaceError, connection, reset_queries

from tenancy.errors import Refusal
from tenancy.outbox.actions.attempts import Attempt, Outcome, bookkeeping, claim, due_receivers, settle, with_webhooks
from tenancy.outbox.actions.fan_out import fan_out
from tenancy.outbox.events import wake_up
from tenancy.outbox.models import Delivery
from tenancy.outbox.senders import connections, mail, webhooks
from workbench.operations.jobs import JOBS, Job
from workbench.operations.scheduler import start_jobs

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
DRAIN_SECONDS = 5
FAN_OUT_SECONDS = 0.05
ATTEMPTS_PER_RECEIVER = 8
# Shared out among the webhooks that have something due, though each gets at least one.
ATTEMPTS_IN_ALL = 200


class Worker:
    def __init__(self, jobs: Sequence[Job] = JOBS) -> None:
        self.jobs, self.stopping = jobs, threading.Event()
        self.job_threads: list[threading.Thread] = []
        self.next_fan_out = 0.0
        # Whose turn it last was at each receiver.
        self.last_tenants: dict[str | None, str] = {}
        # By webhook id, or None for mail. An attempt counts until it is settled.
        self.in_flight: Counter[str | None] = Counter()
        self.finished: deque[Attempt] = deque()
        self.stop_by: float | None = None
        self.thread = threading.Thread(target=self._run, name="outbox", daemon=True)

    def start(self) -> None:
        self.thread.start()
        self.job_threads = start_jobs(self.jobs, self.stopping)

    def stop(self) -> None:
        """Gives attempts a moment to finish. Any that do not are made again when their lease ends."""
        self.stop_by = time.monotonic() + DRAIN_SECONDS
        self.stopping.set()
        wake_up.set()
        for thread in (self.thread, *self.job_threads):
            thread.join(max(0, self.stop_by + POLL_SECONDS - time.monotonic()))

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
        if time.monotonic() >= self.next_fan_out or not self.in_flight.total():
            if fan_out():
                wake_up.set()
            connections.close_idle()
            self.next_fan_out = time.monotonic() + FAN_OUT_SECONDS
        for delivery in self._claim():
            threading.Thread(target=self._attempt, args=[delivery], name="attempt", daemon=True).start()
            self.in_flight[delivery.webhook_id] += 1

    def _claim(self) -> list[Delivery]:
        due = due_receivers()
        share = min(ATTEMPTS_PER_RECEIVER, max(1, ATTEMPTS_IN_ALL // max(len(due), 1)))
        room = {receiver: (share if receiver else ATTEMPTS_PER_RECEIVER) - self.in_flight[receiver] for receiver in due}
        claimed: list[Delivery] = []
        if takers := [receiver for receiver in due if room[receiver] > 0]:
            with bookkeeping():
                for receiver in takers:
                    turn = claim(receiver, room[receiver], self.last_tenants.get(receiver, ""))
                    claimed += turn
                    # Sign-in mail is taken out of turn, so it does not move the turn on.
                    if tenants := [one.tenant_id for one in turn if receiver or one.tenant_id]:
                        self.last_tenants[receiver] = tenants[-1]
                claimed = with_webhooks(claimed)
        return claimed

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
