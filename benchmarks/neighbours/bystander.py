"""The customer who only wants to work. Runs in a process of its own, so that the stranger's threads do not delay it."""

import itertools
import multiprocessing
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import NamedTuple

import psutil

from benchmarks.load import family
from benchmarks.neighbours.client import Client

CONNECTIONS, CHECKS_A_SECOND = 10, 100
CHECK = {"resource": "doc:1", "action": "read"}


class Bystander(NamedTuple):
    port: int
    address: str
    email: str
    password: str
    token: str
    bench_id: str


def _checks(who, place, stop):
    """Each is timed from when it was due, so that one long stall counts for all the checks that it held up."""
    client, due, times = Client(who.port, who.token, who.address), time.perf_counter() + place / CHECKS_A_SECOND, []
    while not (stop.wait(max(0, due - time.perf_counter())) and times):
        assert client.call(f"POST /api/tenants/{who.bench_id}/check", CHECK).expect(200).json()["allowed"]
        times.append(time.perf_counter() - due)
        due += CONNECTIONS / CHECKS_A_SECOND
    return times


def _errands(who, stop):
    def call(path, body, status, token=None):
        return Client(who.port, token, who.address).call(f"POST {path}", body).expect(status).seconds

    rounds = []
    while not (stop.wait(0.3) and rounds):
        login = {"email": who.email, "password": who.password}
        signup = {"email": f"new{time.time_ns()}@example.org", "password": who.password}
        rounds.append(
            (
                call("/api/auth/app/v1/auth/login", login, 200),
                call("/api/tenants", {"name": "Team", "parentId": who.bench_id}, 201, who.token),
                # allauth's answer for "now verify your address".
                call("/api/auth/app/v1/auth/signup", signup, 401),
            )
        )
    return dict(zip(("sign_in", "bench", "sign_up"), map(max, zip(*rounds, strict=True)), strict=True))


def memory_mb(pid):
    total = 0
    for process in family(pid):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def _peak_memory(pid, stop):
    peak = 0
    while not stop.wait(0.1):
        peak = max(peak, memory_mb(pid))
    return peak


def _observe(who, server_pid, stop, pipe):
    with ThreadPoolExecutor(CONNECTIONS + 2) as threads:
        checks = [threads.submit(_checks, who, place, stop) for place in range(CONNECTIONS)]
        errands, peak = threads.submit(_errands, who, stop), threads.submit(_peak_memory, server_pid, stop)
    try:
        times = sorted(itertools.chain.from_iterable(each.result() for each in checks))
        pipe.send({"check": times[len(times) * 99 // 100], "peak": peak.result(), **errands.result()})
    except Exception as error:
        pipe.send({"failure": repr(error)})


@contextmanager
def observing(who, server_pid):
    """Yields a dictionary that is filled at the end: the p99 of the checks, the slowest of each errand, and memory."""
    context, seen = multiprocessing.get_context("fork"), {}
    stop, (ours, theirs) = context.Event(), context.Pipe()
    process = context.Process(target=_observe, args=(who, server_pid, stop, theirs))
    process.start()
    try:
        yield seen
    finally:
        stop.set()
        seen.update(ours.recv())
        process.join()
