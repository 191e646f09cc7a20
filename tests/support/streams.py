"""Reads server-sent events from the real server."""

import json
import queue
import threading
from typing import NamedTuple

import httpx

CLOSED = "closed"


class Received(NamedTuple):
    kind: str
    id: str | None = None
    data: object = None


def parse(lines):
    fields = {}
    for line in lines:
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
            continue
        if "data" in fields:
            yield Received(fields["event"], fields.get("id"), json.loads(fields["data"]))
        fields = {}


class Stream:
    """Returns once the headers have come. Its reading thread ends when the server ends the stream."""

    def __init__(self, client, path, headers):
        self.response = client.send(client.build_request("GET", f"/api/{path}/stream", headers=headers), stream=True)
        assert self.response.status_code == 200, self.response.read()
        self.received = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        try:
            for event in parse(self.response.iter_lines()):
                self.received.put(event)
        except httpx.HTTPError as error:
            self.received.put(Received(repr(error)))
        self.received.put(Received(CLOSED))

    def next(self, seconds=15):
        return self.received.get(timeout=seconds)

    def next_text(self):
        event = self.next()
        assert event.kind == "chat.message", event
        return event.data["parts"][0]["text"]


def bearer(person):
    return {"Authorization": f"Bearer {person.token}"}
