"""Steady writes, checks and an open stream, by clients that retry as a careful backend would."""

import itertools
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx

from tests.support.server import eventually
from tests.support.streams import parse

# How long the writes run before and after each fault.
SECONDS = float(os.environ.get("DRILL_SECONDS", "10"))
INSTANCES = 10
QUESTION = {"action": "approve", "resource": "invoice:1"}
SHAPE = {"platform": "linux/amd64", "cpu": 1, "memoryMb": 1024, "ttlSeconds": 3600}


def until_answered(send):
    def attempt():
        with suppress(httpx.TransportError):
            response = send()
            return response.status_code not in (502, 503) and [response]

    return eventually(attempt, 60)[0]


class Traffic:
    def __init__(self, fleet):
        self.fleet = fleet
        self.posted, self.heard, self.invites, self.held = [], [], [], set()
        self.most_held = self.refusals = self.checks = 0
        self.lock, self.stopping, self.connected = threading.Lock(), threading.Event(), threading.Event()

    def __enter__(self):
        self.pool = ThreadPoolExecutor(7)
        self.listener = self.pool.submit(self.listen)
        assert self.connected.wait(30)
        self.checker = self.pool.submit(self.check)
        self.writers = [self.pool.submit(work) for work in (self.post, self.invite, self.lease, self.lease, self.lease)]
        self.run_on()
        return self

    def run_on(self):
        """Lets the traffic run, and sees that it makes progress."""
        posted, checks = len(self.posted), self.checks
        time.sleep(SECONDS)
        eventually(lambda: len(self.posted) > posted + 5 and len(self.heard) > posted + 5, 60)
        eventually(lambda: self.checks > checks + 2 or (self.checker.done() and self.checker.result()), 60)

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.run_on()
        finally:
            self.stopping.set()
            self.pool.shutdown(wait=False)
        for worker in [*self.writers, self.checker, self.listener] * (not failure):
            worker.result(60)
        if not failure:
            self.audit()

    def rounds(self):
        return itertools.takewhile(lambda _: not self.stopping.wait(0.01), itertools.count())

    def post(self):
        client = self.fleet.client(self.fleet.tokens["ada"])
        for text in itertools.chain(map(str, self.rounds()), ["end"]):
            body = {"parts": [{"kind": "text", "text": text}], "clientId": text}
            until_answered(lambda: client.post(f"/api/{self.fleet.room}/messages", json=body)).raise_for_status()  # noqa: B023
            self.posted.append(text)

    def invite(self):
        client = self.fleet.client(self.fleet.tokens["ada"])
        for _ in self.rounds():
            answer = until_answered(lambda: client.post("/api/tenants/acme/invites", json={}))
            self.invites.append(answer.raise_for_status().json()["id"])

    def check(self):
        """Cy is put in a group and taken out by turns, and the very next check must know."""
        ada, cy = (self.fleet.client(self.fleet.tokens[name]) for name in ("ada", "cy"))
        group = ada.post("/api/tenants/acme/groups", json={"name": "Approvers"}).json()["id"]
        ada.post("/api/tenants/acme/grants", json=QUESTION | {"groupId": group, "effect": "allow"}).raise_for_status()
        place = f"/api/tenants/acme/groups/{group}/members/{self.fleet.principals['cy']}"
        for _, method in zip(self.rounds(), itertools.cycle(["PUT", "DELETE"])):
            until_answered(partial(ada.request, method, place))
            answer = until_answered(partial(cy.post, "/api/tenants/acme/check", json=QUESTION))
            assert answer.json() == {"allowed": method == "PUT"}
            self.checks += 1

    def lease(self):
        client, path = self.fleet.client(self.fleet.partner_token), "/api/tenants/acme/leases"
        for number in self.rounds():
            body = SHAPE | {"key": f"{threading.get_ident()}-{number}"}
            answer = until_answered(lambda: client.post(path, json=body))  # noqa: B023
            with self.lock:
                if answer.is_success:
                    self.held.add(answer.json()["id"])
                    self.most_held = max(self.most_held, len(self.held))
                    continue
                assert answer.json()["code"] == "quota_exceeded", answer.text
                self.refusals += 1
                freed = self.held.pop() if self.held else None
            if freed:
                assert until_answered(lambda: client.delete(f"{path}/{freed}")).status_code in (204, 404)  # noqa: B023

    def listen(self):
        client, resume = self.fleet.client(self.fleet.tokens["cy"]), {}
        while self.heard[-1:] != ["end"] and not client.is_closed:
            with (
                suppress(httpx.TransportError),
                client.stream("GET", f"/api/{self.fleet.room}/stream", headers=resume) as stream,
            ):
                assert stream.status_code in (200, 502, 503)
                self.connected.set()
                for event in parse(stream.iter_lines()) if stream.is_success else ():
                    self.heard.append(event.data["parts"][0]["text"])
                    resume = {"Last-Event-ID": event.id}
                    if self.heard[-1] == "end":
                        break
            time.sleep(0.05)

    def audit(self):
        client = self.fleet.client(self.fleet.tokens["ada"])

        def everything(path):
            cursor = ""
            while cursor is not None:
                page = client.get(f"/api/{path}", params={"limit": 200, "cursor": cursor}).raise_for_status().json()
                yield from page["data"]
                cursor = page["nextCursor"]

        assert self.heard == self.posted, "the stream had a gap or a repeat"
        assert [message["parts"][0]["text"] for message in everything(f"{self.fleet.room}/messages")] == self.posted[
            ::-1
        ]
        assert set(self.invites) <= {invite["id"] for invite in everything("tenants/acme/invites")}
        (limit,) = client.get("/api/tenants/acme/usage").json()["limits"]
        assert limit["used"] == len(self.held)
        assert self.refusals > 0
        assert self.most_held <= INSTANCES
        print(
            f"{len(self.posted)} messages, {len(self.invites)} invites, {self.refusals} refusals, {self.checks} checks"
        )
