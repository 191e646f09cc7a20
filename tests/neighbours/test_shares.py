"""How a pool shares out its threads. Jobs end when the test says so, so nothing here depends on time."""

import asyncio
import concurrent.futures
import contextlib
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenancy.errors import TooFast
from workbench.admission.callers import Caller
from workbench.admission.pools import HEAVY_SECONDS, MAX_WAITING, Pool


class Bay:
    """A pool whose jobs are handed to no thread."""

    def __init__(self):
        self.pool = Pool("test", threads=8, reserved=2)
        self.running = []
        self.pool.threads.start = self.running.append

    def send(self, who, bench=None, count=1):
        return [self.pool.place(Caller(who, bench)).__enter__().submit(lambda: None) for _ in range(count)]

    def finish(self, job, heavy=False):
        self.running.remove(job)
        job.place.__exit__()
        self.pool.release(job.place, heavy=heavy)

    def warm_up(self, who, bench=None):
        for _ in range(40):
            self.finish(*self.send(who, bench))


def started(jobs):
    return sum(job.started for job in jobs)


def on_a_loop(test):
    def run():
        async def main():
            test(Bay())

        # On a thread, since a browser test may have left a loop running on this one.
        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, main()).result()

    return run


@on_a_loop
def test_a_lone_caller_with_light_work_gets_all_but_the_reserve(bay):
    bay.warm_up("ada", "acme")
    assert started(bay.send("ada", "acme", 20)) == 6


@on_a_loop
def test_heavy_work_shrinks_a_share(bay):
    bay.warm_up("ada", "acme")
    bay.finish(*bay.send("ada", "acme"), heavy=True)
    assert started(bay.send("ada", "acme", 20)) == 2


@on_a_loop
def test_ten_benches_give_one_caller_no_more(bay):
    assert sum(started(bay.send("eve", f"bench-{number}", 3)) for number in range(10)) == 2


@on_a_loop
def test_ten_callers_give_one_bench_no_more(bay):
    assert sum(started(bay.send(f"member-{number}", "acme", 3)) for number in range(10)) == 2


@on_a_loop
def test_two_busy_benches_leave_a_thread_for_a_third(bay):
    for name in ("eve", "mal"):
        bay.warm_up(name, f"{name}'s")
    busy = bay.send("eve", "eve's", 20) + bay.send("mal", "mal's", 20)
    assert (started(busy), started(bay.send("ada", "acme"))) == (7, 1)


@on_a_loop
def test_members_of_a_bench_take_turns(bay):
    flood, (polite,) = bay.send("eve", "acme", 30), bay.send("ada", "acme")
    for job in flood[:2]:
        bay.finish(job, heavy=True)
    assert polite.started


@on_a_loop
def test_only_the_caller_with_64_waiting_is_refused(bay):
    bay.send("eve", "acme", 2 + MAX_WAITING)
    with pytest.raises(TooFast) as refusal:
        bay.send("eve", "other")
    assert refusal.value.facts["retryAfter"] == 1
    assert bay.send("ada", "acme")


@on_a_loop
def test_a_cancelled_job_never_starts(bay):
    first, _, abandoned, wanted = bay.send("ada", count=4)
    abandoned.result.cancel()
    bay.finish(first)
    assert (abandoned.started, wanted.started) == (False, True)


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.sampled_from([None, "X", "Y", "Z"]), st.integers(0, 3))))
def test_every_job_runs_once_and_nobody_exceeds_a_share(steps):
    def play(bay):
        jobs = []
        for who, bench, ending in steps:
            with contextlib.suppress(TooFast):
                jobs += bay.send(who, bench, 2)
            if ending:
                bay.finish(bay.running[-ending % len(bay.running)], heavy=ending == 3)
            assert len(bay.running) <= 8
            assert all(share.running <= 6 for share in bay.pool.shares.values())
        while bay.running:
            bay.finish(bay.running[0])
        assert (started(jobs), bay.pool.free, bay.pool.waiting) == (len(jobs), 8, {})

    on_a_loop(play)()


def test_computing_counts_as_heavy_and_waiting_does_not():
    def compute():
        until = time.thread_time() + 2 * HEAVY_SECONDS
        while time.thread_time() < until:
            pass

    async def share_after(work):
        with Pool("test", threads=3, reserved=0).place(Caller("ada")) as place:
            await place.submit(work).result
            return place.shares[0].size

    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        assert thread.submit(asyncio.run, share_after(compute)).result() == 2
        assert thread.submit(asyncio.run, share_after(lambda: time.sleep(2 * HEAVY_SECONDS))).result() > 2
