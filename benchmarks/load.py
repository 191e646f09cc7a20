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

from benchmarks.dataset import HERE, PEOPLE, callers, everyone, execute

CONNECTIONS = 16
VERIFIED = 200
# `load.lua` sends it too.
CSRF_TOKEN = "c" * 32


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
    # In place of the contender's.
    credential: Callable | None = None
    # For requests that work only once: SQL that makes one possible for each person.
    stock: str = ""
    authenticated: bool = True

    def callers(self):
        return everyone() if self.stock else [c for c in callers() if c.is_admin or not self.admins_only]

    def text(self, caller):
        """JSON, unless `body` gives an encoded form."""
        body = self.body(caller) if self.body else ""
        return body if isinstance(body, str) else json.dumps(body)

    def header(self, contender, caller):
        return (self.credential or contender.credential)(caller)

    def restock(self, contender):
        if self.stock:
            execute(contender.server.settings["DATABASE_URL"], self.stock)


class Result(NamedTuple):
    per_second: float
    p99_ms: float
    cpu_us: float
    memory_mb: float


def verify(contender, operation):
    """Compares the answers to many callers with the data set, and sees an unknown credential refused."""
    operation.restock(contender)
    url = contender.server.url
    with httpx.Client(base_url=url, headers={"Origin": url, "X-CSRFToken": CSRF_TOKEN}) as client:

        def send(caller):
            body = operation.text(caller).replace("{unique}", str(time.time_ns()))
            kind = "json" if body[:1] in "{" else "x-www-form-urlencoded"
            headers = dict([operation.header(contender, caller), ("Content-Type", f"application/{kind}")])
            client.cookies.clear()
            return client.request(operation.method, operation.path(caller), headers=headers, content=body)

        for caller in operation.callers()[:VERIFIED]:
            answer = send(caller)
            assert answer.is_success, (contender.name, caller, answer.text)
            assert operation.is_right(caller, answer.json()), (contender.name, caller, answer.text)
        if operation.authenticated:
            refusals = (400, 401) if operation.stock else (401, 403)
            assert send(caller._replace(token="0" * 32)).status_code in refusals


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


def wait_until_idle(server):
    """Requests that wrk left unanswered still run, and would spend some of the next round's stock."""
    before, spent = -1.0, cpu_seconds(server.process.pid)
    while spent - before > 0.02:
        time.sleep(0.3)
        before, spent = spent, cpu_seconds(server.process.pid)


def run_wrk(script, url, seconds, *arguments, connections=CONNECTIONS):
    """How many answers came, how many a second, and their p99 in ms. The script checks each."""
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "5s", "-s", HERE / script]
    output = subprocess.check_output(["wrk", *options, url, "--", *arguments], text=True)
    count, duration, p99, failed = map(float, output.splitlines()[-1].split())
    assert not failed, f"{url}: {failed:.0f} wrong or failed answers\n{output}"
    return count, count / duration, p99


def measure(contender, operation, seconds, connections=CONNECTIONS):
    server = contender.server
    operation.restock(contender)
    with tempfile.NamedTemporaryFile("w") as requests:
        for caller in operation.callers():
            header = operation.header(contender, caller)
            print(operation.method, operation.path(caller), *header, operation.text(caller), sep="\t", file=requests)
        requests.flush()
        before, unique = cpu_seconds(server.process.pid), str(time.time_ns())
        arguments = requests.name, operation.sign, unique
        count, per_second, p99 = run_wrk("load.lua", server.url, seconds, *arguments, connections=connections)
    spent = cpu_seconds(server.process.pid) - before
    if operation.stock:
        assert count < PEOPLE - connections, "The stock ran out. Use shorter rounds."
        wait_until_idle(server)
    memory = sum(process.memory_full_info().pss for process in family(server.process.pid)) / 2**20
    return Result(per_second, p99, spent / count * 1e6, memory)
