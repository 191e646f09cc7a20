"""Whatever happens in whatever order, the counters equal a recount from a plain record of the leases."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import time_machine
from django.db import connection
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from accesspolicy.actions.restructuring import delete_bench, move_bench
from accesspolicy.usage.actions.leases import acquire_lease, release_lease, renew_lease
from accesspolicy.usage.engine.limits import BUILDS, UNIT_MINUTES, WALL_SECONDS, Machine
from accesspolicy.usage.pruning import prune
from accesspolicy.usage.report import usage_of
from tenancy.errors import Refusal
from tests.support.usage import INSTANCES, at, child, limit

START = datetime(2031, 1, 31, 23, 30, tzinfo=UTC)
# Seconds after START.
FEBRUARY = 1800
ROOT = "workbench"

picks = st.integers(0, 59)
machines = st.builds(Machine, st.just("linux/amd64"), st.integers(1, 3), st.sampled_from([1024, 5000]))


@dataclass
class Held:
    id: str
    bench: str
    machine: Machine
    expires: int
    # When it came to count against each list of tenants.
    stays: list = field(default_factory=list)


def outcome(action):
    try:
        return action()
    except Refusal as refusal:
        return refusal.code


class Books(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.savepoint = connection.savepoint()
        self.travel = time_machine.travel(START, tick=False)
        self.clock, self.now = self.travel.start(), 0
        self.parents = {ROOT: None, "a": ROOT, "b": ROOT, "c": "a", "d": "c"}
        self.leases, self.builds, self.max_cpu, self.max_seconds = [], [], {}, {}

    def teardown(self):
        try:
            self.recount()
        finally:
            self.travel.stop()
            connection.savepoint_rollback(self.savepoint)

    def bench(self, pick):
        return list(self.parents)[pick % len(self.parents)]

    def chain(self, bench):
        return [bench, *self.chain(self.parents[bench])] if bench else []

    def running(self, bench):
        return [held for held in self.leases if held.expires > self.now and bench in self.chain(held.bench)]

    def cpus(self, bench):
        return sum(held.machine.cpu for held in self.running(bench))

    def seconds(self, bench, weight=lambda machine: 1):
        total, first = 0, FEBRUARY if self.now >= FEBRUARY else 0
        for held in self.leases:
            ends = [since for since, _ in held.stays[1:]] + [self.now]
            for (since, chain), until in zip(held.stays, ends, strict=True):
                if bench in chain:
                    total += max(0, min(until, held.expires) - max(since, first)) * weight(held.machine)
        return total

    def fits(self, benches, cpu):
        return all(not self.max_cpu.get(bench) or self.cpus(bench) + cpu <= self.max_cpu[bench] for bench in benches)

    def has_time(self, bench):
        return all(self.seconds(link) < (self.max_seconds.get(link) or 10**9) for link in self.chain(bench))

    @rule(pick=picks, machine=machines, ttl=st.sampled_from([60, 900, 3600]), build=st.booleans())
    def acquire(self, pick, machine, ttl, build):
        bench, kind = self.bench(pick), "build" if build else "instance"
        room = self.fits(self.chain(bench), machine.cpu) and self.has_time(bench)
        lease = outcome(lambda: acquire_lease(at(bench), machine, kind=kind, ttl_seconds=ttl))
        assert (lease != "quota_exceeded") == room
        if room:
            self.leases.append(Held(lease.id, bench, machine, self.now + ttl, [(self.now, self.chain(bench))]))
            self.builds += [(self.now, self.chain(bench))] * build

    @precondition(lambda self: self.leases)
    @rule(pick=picks, renewing=st.booleans())
    def renew_or_release(self, pick, renewing):
        held = self.leases[pick % len(self.leases)]
        if held.bench not in self.parents:
            return
        if not renewing:
            release_lease(at(held.bench), held.id)
            held.expires = min(held.expires, self.now)
            return
        refused = "lease_ended" if held.expires <= self.now else None if self.has_time(held.bench) else "quota_exceeded"
        answer = outcome(lambda: renew_lease(at(held.bench), held.id, ttl_seconds=700).id)
        assert answer == (refused or held.id)
        if not refused:
            held.expires = self.now + 700

    @rule(seconds=st.sampled_from([1, 60, 450, 900]), pruning=st.booleans())
    def wait(self, seconds, pruning):
        self.now += seconds
        self.clock.move_to(START + timedelta(seconds=self.now))
        if pruning:
            prune()

    @rule(pick=picks, cpu=st.sampled_from([0, 2, 5]), seconds=st.sampled_from([0, 0, 900]))
    def set_limits(self, pick, cpu, seconds):
        bench = self.bench(pick)
        limit(bench, concurrencyLimits={"maxCpu": cpu}, usageLimits={"wallSeconds": seconds})
        self.max_cpu[bench], self.max_seconds[bench] = cpu, seconds

    @rule(pick=picks, under=picks)
    def move(self, pick, under):
        bench, parent = self.bench(pick), self.bench(under)
        if bench in self.chain(parent):
            return
        entered = set(self.chain(parent)) - set(self.chain(bench))
        room = not self.cpus(bench) or self.fits(entered, self.cpus(bench))
        assert (outcome(lambda: move_bench(at(bench), parent=parent)) != "quota_exceeded") == room
        if room:
            self.parents[bench] = parent
            for held in self.running(bench):
                held.stays.append((self.now, self.chain(held.bench)))

    @precondition(lambda self: "d" in self.parents and "d" not in self.parents.values() and self.running("d"))
    @rule()
    def delete(self):
        delete_bench(at("d"))
        for held in self.running("d"):
            held.expires = self.now
        del self.parents["d"]

    # A rule, since reading settles what is due, and the other rules must be right without that.
    @rule()
    def recount(self):
        for bench in self.parents:
            this_month = [chain for time, chain in self.builds if (time >= FEBRUARY) == (self.now >= FEBRUARY)]
            assert usage_of(at(bench))["used"] == {
                INSTANCES: len(self.running(bench)),
                "concurrencyLimits.maxCpu": self.cpus(bench),
                "concurrencyLimits.maxMemoryMb": sum(held.machine.memory_mb for held in self.running(bench)),
                WALL_SECONDS: self.seconds(bench),
                UNIT_MINUTES: self.seconds(bench, lambda shape: max(shape.cpu * 2048, shape.memory_mb)) // (2048 * 60),
                BUILDS: sum(bench in chain for chain in this_month),
            }


def test_the_counters_equal_a_recount(cast):
    for slug, parent in [("a", None), ("b", None), ("c", "a"), ("d", "c")]:
        child(slug, parent)
    run_state_machine_as_test(Books, settings=settings(max_examples=25, stateful_step_count=40))
