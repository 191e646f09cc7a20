"""A lane is one thread that polls its part of the outbox and does all its bookkeeping.

Each attempt gets a short-lived thread that only talks to the receiver. So a slow receiver holds nothing
that another needs.
"""

import logging
import threading
import time
from collections import Counter, defaultdict, deque
from typing import ClassVar

from django.db import DatabaseError, InterfaceError, connection, reset_queries

from tenancy.errors import Refusal
from tenancy.outbox.actions import attempts
from tenancy.outbox.actions.attempts import Attempt, Due, Outcome
from tenancy.outbox.actions.fan_out import fan_out
from tenancy.outbox.events import wake_up_for
from tenancy.outbox.makers import still_permitted
from tenancy.outbox.models import Delivery
from tenancy.outbox.senders import connections, mail, webhooks

logger = logging.getLogger(__name__)

POLL_SECONDS = 1
FAN_OUT_SECONDS = 0.05
ATTEMPTS_PER_RECEIVER = 8
# Shared out among the operator's webhooks that have something due, though each gets at least one.
ATTEMPTS_IN_ALL = 200


class Lane:
    of_benches: ClassVar[bool]
    # The least time between two steps.
    rest_seconds: ClassVar[float] = 0

    def __init__(self) -> None:
        self.wake_up = wake_up_for(of_bench=self.of_benches)
        self.next_fan_out = 0.0
        # Whose turn it last was at each receiver.
        self.last_tenants: dict[str | None, str] = {}
        # An attempt counts until it is settled.
        self.in_flight: list[Delivery] = []
        self.finished: deque[Attempt] = deque()
        self.stop_by: float | None = None
        self.thread = threading.Thread(target=self._run, name="outbox", daemon=True)

    def claim(self) -> list[Delivery]:
        raise NotImplementedError

    def _run(self) -> None:
        healthy = True
        while self.stop_by is None or (self.in_flight and time.monotonic() < self.stop_by):
            self.wake_up.clear()
            try:
                self._step()
                healthy = True
            except Exception as error:
                if healthy:
                    outage = isinstance(error, DatabaseError | InterfaceError)
                    logger.warning("Deliveries are waiting: %s", error, exc_info=not outage)
                healthy = False
                connection.close()
            if self.stop_by is None or self.in_flight:
                if self.rest_seconds:
                    time.sleep(self.rest_seconds)
                self.wake_up.wait(POLL_SECONDS)
        connection.close()

    def _step(self) -> None:
        reset_queries()
        if finished := list(self.finished.copy()):
            # They stay in hand until this commits, so an outage loses no outcome.
            attempts.settle(finished)
            settled = {id(self.finished.popleft().delivery) for _ in finished}
            self.in_flight = [delivery for delivery in self.in_flight if id(delivery) not in settled]
        if self.stop_by is not None:
            return
        if time.monotonic() >= self.next_fan_out or not self.in_flight:
            if fan_out(of_benches=self.of_benches):
                self.wake_up.set()
            connections.close_idle()
            self.next_fan_out = time.monotonic() + FAN_OUT_SECONDS
        for delivery in self.claim():
            threading.Thread(target=self._attempt, args=[delivery], name="attempt", daemon=True).start()
            self.in_flight.append(delivery)

    def _take(self, room: dict[str | None, int]) -> list[Delivery]:
        """`room` is by webhook id, or None for mail."""
        claimed: list[Delivery] = []
        if takers := [receiver for receiver, count in room.items() if count > 0]:
            with attempts.bookkeeping():
                for receiver in takers:
                    turn = attempts.claim(receiver, room[receiver], self.last_tenants.get(receiver, ""))
                    claimed += turn
                    # Sign-in mail is taken out of turn, so it does not move the turn on.
                    if tenants := [one.tenant_id for one in turn if receiver or one.tenant_id]:
                        self.last_tenants[receiver] = tenants[-1]
                claimed = attempts.with_webhooks(claimed)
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
        self.wake_up.set()


class OperatorsLane(Lane):
    """Mail, and the operator's webhooks."""

    of_benches = False

    def claim(self) -> list[Delivery]:
        due, busy = attempts.due_receivers(), Counter(delivery.webhook_id for delivery in self.in_flight)
        share = min(ATTEMPTS_PER_RECEIVER, max(1, ATTEMPTS_IN_ALL // max(len(due), 1)))
        return self._take({one: (share if one else ATTEMPTS_PER_RECEIVER) - busy[one] for one in due})


class BenchesLane(Lane):
    """Benches' own webhooks. Shares go by maker, since one person can have many benches."""

    of_benches = True
    # Bounds the processor time that strangers' webhooks can take from the hub.
    rest_seconds = 0.05

    def __init__(self) -> None:
        super().__init__()
        # When each maker, and each webhook, last had a turn.
        self.served: defaultdict[str, float] = defaultdict(float)

    def claim(self) -> list[Delivery]:
        claimed = self._take(self.share_out(attempts.due_of_benches()))
        permitted = still_permitted(claimed) if claimed else []
        if len(permitted) < len(claimed):
            self.wake_up.set()
        return permitted

    def share_out(self, due: list[Due]) -> dict[str | None, int]:
        """One at a time, round the makers and round each maker's webhooks, from whoever has waited longest."""
        open_to = [Due.of(delivery.webhook) for delivery in self.in_flight if delivery.webhook]
        by_sharer, by_webhook = Counter(one.sharer for one in open_to), Counter(one.webhook_id for one in open_to)
        free = connections.BENCHES_IN_USE - len(open_to)
        # Receivers that are down or silent can hold only half, so the other half is there for those that answer.
        free_if_failing = connections.BENCHES_IN_USE // 2 - sum(one.failing for one in open_to)
        waiting: defaultdict[str, list[Due]] = defaultdict(list)
        for one in due:
            waiting[one.sharer].append(one)
        room: Counter[str | None] = Counter()
        for _ in range(ATTEMPTS_PER_RECEIVER):
            for sharer in sorted(waiting, key=self.served.__getitem__):
                # A maker's further attempts start only while half is free, which leaves room for others' first.
                reserve = connections.BENCHES_IN_USE // 2 if by_sharer[sharer] else 0
                able = [one for one in waiting[sharer] if not one.failing or free_if_failing > 0]
                if able and free > reserve and by_sharer[sharer] < ATTEMPTS_PER_RECEIVER:
                    one = min(able, key=lambda one: (by_webhook[one.webhook_id], self.served[one.webhook_id]))
                    room[one.webhook_id] += 1
                    by_webhook[one.webhook_id] += 1
                    by_sharer[sharer] += 1
                    free, free_if_failing = free - 1, free_if_failing - one.failing
                    self.served[sharer] = self.served[one.webhook_id] = time.monotonic()
        if not due and not open_to:
            self.served.clear()
            self.last_tenants.clear()
        return dict(room)
