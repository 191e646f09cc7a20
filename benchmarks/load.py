"""Checks a server's answers to an operation, then loads it with wrk."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import httpx
import psutil

from benchmarks.dataset import HERE, callers

CONNECTIONS = 16
VERIFIED = 200


@dataclass
class Operation:
    method: str
    # Functions of the caller; `is_right` also takes the parsed answer.
    path: Callable
    body: Callable | None
    is_right: Callable
    # Text that every answer under load must hold.
    sign: str
    admins_only: bool = False

    def callers(self):
        return [caller for caller in callers() if caller.is_admin or not self.admins_only]

    def text(self, caller):
        return json.dumps(self.body(caller)) if self.body else ""


class Result(NamedTuple):
    per_second: float
    p99_ms: float
    cpu_us: float
    memory_mb: float


def verify(contender, operation):
    """Compares the answers to many callers with the data set, and sees an unknown credential refused."""
    with httpx.Client(base_url=contender.server.url, headers={"Origin": contender.server.url}) as client:

        def send(caller):
            headers = dict([contender.credential(caller), ("Content-Type", "application/json")])
            body = operation.text(caller).replace("{unique}", str(time.time_ns()))
            client.cookies.clear()
            return client.request(operation.method, operation.path(caller), headers=headers, content=body)

        for caller in operation.callers()[:VERIFIED]:
            answer = send(caller)
            assert answer.is_success, (contender.name, caller, answer.text)
            assert operation.is_right(caller, answer.json()), (contender.name, caller, answer.text)
        assert send(caller._replace(token="0" * 32)).status_code in (401, 403)


def family(pid):
    main = psutil.Process(pid)
    return [main, *main.children(recursive=True)]


def cpu_seconds(pid):
    """Of a process and its children, ended ones included."""
    total = 0
    for process in family(pid):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def run_wrk(script, url, seconds, *arguments):
    """How many answers came, how many a second, and their p99 in ms. The script checks each."""
    options = ["-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--timeout", "5s", "-s", HERE / script]
    output = subprocess.check_output(["wrk", *options, url, "--", *arguments], text=True)
    count, duration, p99, failed = map(float, output.splitlines()[-1].split())
    assert not failed, f"{url}: {failed:.0f} wrong or failed answers"
    return count, count / duration, p99


def measure(contender, operation, seconds):
    server = contender.server
    with tempfile.NamedTemporaryFile("w") as requests:
        for caller in operation.callers():
            fields = (operation.method, operation.path(caller), *contender.credential(caller), operation.text(caller))
            print(*fields, sep="\t", file=requests, flush=True)
        before, unique = cpu_seconds(server.process.pid), str(time.time_ns())
        count, per_second, p99 = run_wrk("load.lua", server.url, seconds, requests.name, operation.sign, unique)
    spent = cpu_seconds(server.process.pid) - before
    memory = sum(process.memory_full_info().pss for process in family(server.process.pid)) / 2**20
    return Result(per_second, p99, spent / count * 1e6, memory)
