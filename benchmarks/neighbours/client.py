"""A client that takes little of the two cores which it shares with the server."""

import http.client
import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

STRANGERS_ADDRESS = "127.0.0.1"
SECONDS = 2


class Reply(NamedTuple):
    status: int
    body: bytes
    seconds: float

    def json(self):
        return json.loads(self.body)

    def expect(self, *statuses):
        assert self.status in statuses, (self.status, self.body[:300])
        return self


class Client(http.client.HTTPConnection):
    def __init__(self, port, token=None, address=STRANGERS_ADDRESS, **headers):
        super().__init__("127.0.0.1", port, timeout=180, source_address=(address, 0))
        self.headers = {"Content-Type": "application/json", **headers}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"

    def begin(self, line, body=None, **headers):
        content = json.dumps(body).encode() if isinstance(body, dict) else body
        self.request(*line.split(), content, self.headers | headers)
        return self

    def call(self, line, body=None, **headers):
        began = time.perf_counter()
        response = self.begin(line, body, **headers).getresponse()
        return Reply(response.status, response.read(), time.perf_counter() - began)

    def upload(self, path, name, content):
        head = f'--edge\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'.encode()
        parts = [head, content, b"\r\n--edge--\r\n"]
        headers = {"Content-Type": "multipart/form-data; boundary=edge", "Content-Length": str(sum(map(len, parts)))}
        return self.call(f"POST {path}", parts, **headers)


def at_once(work, items):
    with ThreadPoolExecutor(len(items)) as threads:
        return list(threads.map(work, items))


def flood(clients, send, seconds=SECONDS):
    """Each client sends again as soon as it is answered. Counts the answers by status."""
    until = time.monotonic() + seconds

    def repeat(client):
        statuses = []
        while time.monotonic() < until:
            statuses.append(send(client).status)
        client.close()
        return statuses

    return Counter(status for statuses in at_once(repeat, clients) for status in statuses)
