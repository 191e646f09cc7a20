"""One node under slow clients, a stop signal, a full disk and a dead mail server."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from aiosmtpd.controller import Controller

from tests.drill.fleet import HOST, listening
from tests.support.server import Deployment, eventually
from tests.support.streams import CLOSED, Stream

pytestmark = pytest.mark.drill


def open_request(fleet, head):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.connect(("127.0.0.1", fleet.nodes[0].port))
    headers = f"Host: {HOST}\r\nX-Forwarded-Proto: https\r\nAuthorization: Bearer {fleet.tokens['ada']}\r\n"
    connection.sendall(head.format(headers=headers).encode())
    return fleet.enter_context(connection)


class Mailbox:
    def __init__(self):
        self.recipients = []

    async def handle_DATA(self, server, session, envelope):
        self.recipients += envelope.rcpt_tos
        return "250 OK"


def test_slow_clients_a_dead_mail_server_and_sigterm(fleet):
    cluster = fleet.postgres()
    fleet.start(cluster.url()).populate(instances=1)
    node, ada = fleet.nodes[0], fleet.client(fleet.tokens["ada"], node=0)

    # Many more of each than the node has threads.
    blob = ada.post(f"/api/{fleet.room}/blobs", files={"file": ("big.bin", os.urandom(12 * 2**20))}).json()
    slow = [
        open_request(fleet, f"GET /api/{fleet.room}/blobs/{blob['id']} HTTP/1.1\r\n{{headers}}\r\n") for _ in range(12)
    ]
    assert {connection.recv(12) for connection in slow} == {b"HTTP/1.1 200"}
    slow += [
        open_request(fleet, "POST /api/tenants HTTP/1.1\r\n{headers}Content-Length: 99\r\n\r\n[") for _ in range(50)
    ]
    slow += [open_request(fleet, "GET /api/me HTTP/1.1\r\nHo") for _ in range(50)]
    assert ada.post("/api/tenants/acme/check", json={"resource": "r", "action": "a"}).json() == {"allowed": True}
    assert len(ada.get(f"/api/{fleet.room}/blobs/{blob['id']}").content) == 12 * 2**20
    for connection in slow:
        connection.close()

    ada.post("/api/tenants/acme/invites", json={"email": "new@example.com", "send": True}).raise_for_status()
    assert "The mail server does not answer" in node.attempt("doctor").stdout
    mailbox = Mailbox()
    mail_server = Controller(mailbox, hostname="127.0.0.1", port=fleet.mail_port)
    mail_server.start()
    fleet.callback(mail_server.stop)
    assert eventually(lambda: mailbox.recipients, 90) == ["new@example.com"]

    stream = Stream(fleet.client(fleet.tokens["cy"], node=0), fleet.room, {})
    with psycopg.connect(cluster.url()) as blocker, ThreadPoolExecutor() as pool:
        blocker.execute("SELECT 1 FROM tenancy_tenant WHERE slug = 'acme' FOR UPDATE")
        in_flight = pool.submit(ada.patch, "/api/tenants/acme", json={"name": "Drained"})
        eventually(lambda: blocker.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())
        node.process.terminate()
        eventually(lambda: not listening(node.port))
        blocker.commit()
        assert in_flight.result().json()["name"] == "Drained"
    assert stream.next().kind == CLOSED
    assert node.process.wait(10) == 0


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(fleet, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("needs leave to mount a small tmpfs")
    fleet.callback(subprocess.run, ["umount", disk], check=True)
    hub = Deployment(tmp_path, WORKBENCH_DATA_DIR=str(disk / "data"))
    hub.run("setup", "--email", "ada@example.com")
    client = hub.client(hub.run("token", "create", "--user", "ada@example.com", "--name", "Drill"))
    fleet.callback(hub.stop)
    hub.start("serve", "--workers", "1")
    room = client.post("/api/tenants/workbench/workbenches", json={"name": "Room"}).json()["id"]

    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(17 * 2**20))
    upload = client.post(f"/api/tenants/workbench/workbenches/{room}/blobs", files={"file": ("a.bin", bytes(2**19))})
    answers = [client.post("/api/tenants/workbench/invites", json={}) for _ in range(200)]
    assert {(answer.status_code, answer.json()["code"]) for answer in (upload, answers[-1])} == {(507, "disk_full")}
    assert len(client.get("/api/tenants/workbench/invites?limit=200").json()["data"]) == sum(
        a.is_success for a in answers
    )
    assert "No space left" in hub.attempt("backup", str(disk / "hub.zip")).stderr

    (disk / "filler").unlink()
    assert client.post("/api/tenants/workbench/invites", json={}).status_code == 201
    assert not [path for path in (disk / "data/uploads").rglob("*") if path.is_file()]
