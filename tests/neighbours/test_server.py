"""One customer against the rest, on a real server with one worker. A held lock, not a clock, keeps requests waiting."""

import contextlib
import json
import socket
import sys
from datetime import timedelta

import httpx
import pytest
from django.db import transaction
from django.utils import timezone

from tenancy.db.locks import lock_tenants
from tenancy.models import AuditEvent, Tenant
from tests.support.server import eventually
from workbench.admission.pools import MAX_WAITING

CHECK = {"resource": "doc:1", "action": "read"}


@pytest.fixture
def cast(committed_cast):
    return committed_cast


@pytest.fixture
def hub(twin, cast):
    yield twin.start("serve", "--workers", "1", WORKBENCH_WORKER_IN_SERVER="0", WORKBENCH_ACCESS_LOG="1")
    assert "Traceback" not in twin.log


@pytest.fixture
def send(hub):
    """Sends a request on a socket of its own, and reads nothing."""
    with contextlib.ExitStack() as sockets:

        def request(person, line, body=None):
            client = sockets.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.settimeout(60)
            client.connect(("127.0.0.1", hub.port))
            content = json.dumps(body) if body else ""
            head = f"{line} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {person.token}\r\n"
            client.sendall(
                f"{head}Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n{content}".encode()
            )
            return client

        yield request


def status_of(client):
    return int(client.recv(12, socket.MSG_WAITALL)[9:])


@contextlib.contextmanager
def locked(bench):
    with transaction.atomic():
        lock_tenants(bench.id)
        # SQLite's one lock is taken by the first write.
        Tenant.objects.filter(id=bench.id).update(name=bench.name)
        yield


def test_a_flood_waits_is_refused_past_64_and_delays_nobody_else(cast, hub, send):
    ada, gus = hub.client(cast.ada.token), hub.client(cast.gus.token)
    names = ["acme", cast.acme.id]
    assert [ada.get(f"/api/tenants/{name}").status_code for name in names] == [200, 200]
    with locked(cast.acme):
        flood = [
            send(cast.ada, f"PATCH /api/tenants/{names[n % 2]}", {"name": f"A{n}"}) for n in range(MAX_WAITING + 12)
        ]
        eventually(lambda: hub.log.count("status=429") == 10)
        refusal = ada.get("/api/tenants/acme")
        assert (refusal.json()["code"], refusal.headers["Retry-After"]) == ("too_many_waiting", "1")
        assert gus.post("/api/tenants/globex/check", json=CHECK).json()["allowed"]
        # An outsider who names the bench is not in its queue.
        assert gus.get("/api/tenants/acme").status_code == 404
        assert [hub.client().get(path).status_code for path in ("/healthz", "/readyz", "/accounts/login/")] == [200] * 3
    assert sorted(map(status_of, flood)) == [200] * (MAX_WAITING + 2) + [429] * 10


def test_a_request_whose_client_has_left_is_not_started(cast, hub, send):
    ada, gus = hub.client(cast.ada.token), hub.client(cast.gus.token)
    with locked(cast.acme):
        holders = [send(cast.ada, "PATCH /api/tenants/acme", {"name": f"Held {n}"}) for n in range(2)]
        assert gus.get("/api/tenants/globex").is_success
        leaver = send(cast.ada, "PATCH /api/tenants/acme", {"name": "Abandoned"})
        assert gus.get("/api/tenants/globex").is_success
        leaver.close()
        eventually(lambda: "status=499" in hub.log)
    assert list(map(status_of, holders)) == [200, 200]
    assert ada.get("/api/tenants/acme").json()["name"].startswith("Held")


@pytest.fixture
def long_log(cast):
    """20 MB of audit events in Acme."""
    start = timezone.now() - timedelta(days=1)
    AuditEvent.objects.bulk_create(
        AuditEvent(tenant_id=cast.acme.id, action="test.ran", after={"x": "y" * 10_000}, created_at=start)
        for _ in range(2000)
    )


def test_unread_exports_hold_no_thread_and_a_read_one_is_whole(cast, long_log, hub, send):
    unread = [send(cast.ada, "GET /api/tenants/acme/audit-events/export") for _ in range(12)]
    assert list(map(status_of, unread)) == [200] * 12
    assert hub.client(cast.ada.token).get("/api/tenants/acme/audit-events/export").text.count("test.ran") == 2000


@pytest.mark.skipif(sys.platform == "win32", reason="Cannot find the server's sockets there")
def test_an_export_breaks_off_when_its_reader_loses_their_place(cast, long_log, hub):
    with hub.client(cast.ben.token).stream("GET", "/api/tenants/acme/audit-events/export") as download:
        cast.ada.api.delete(f"tenants/acme/members/{cast.ben.membership(cast.acme).id}", 204)
        with pytest.raises(httpx.TransportError):
            download.read()


def test_a_plan_caps_streams_and_a_closed_one_frees_its_place(cast, hub, send, command):
    command("policy", "set", "acme", "--cap", "streamsPerCaller=2", "--cap", "streams=3")
    room = cast.ada.api.post("tenants/acme/workbenches", {"name": "Room"}, 201)["id"]
    path = f"/api/tenants/acme/workbenches/{room}/stream"

    def refusal_of(person):
        refusal = hub.client(person.token).get(path)
        assert (refusal.status_code, refusal.json()["code"]) == (429, "too_many_streams")
        return refusal.json()["detail"]

    streams = [send(cast.ada, f"GET {path}") for _ in range(2)]
    assert list(map(status_of, streams)) == [200, 200]
    assert refusal_of(cast.ada).startswith("You have 2 ")
    assert status_of(send(cast.ben, f"GET {path}")) == 200
    assert refusal_of(cast.cy).startswith("This bench has 3 ")
    streams[0].close()
    eventually(lambda: status_of(send(cast.ada, f"GET {path}")) == 200)
