"""What must hold across two nodes, and through the loss of one part after another."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.drill.traffic import INSTANCES, SHAPE, Traffic
from tests.support.server import eventually
from tests.support.streams import CLOSED, Stream

pytestmark = pytest.mark.drill


@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pgbouncer"])
def test_a_quota_a_stream_and_a_revocation_hold_across_nodes(fleet, pooled):
    cluster = fleet.postgres()
    if pooled:
        fleet.start(fleet.pgbouncer(cluster), WORKBENCH_POOLED="1")
    else:
        fleet.start(cluster.url())
    fleet.populate(instances=INSTANCES)

    partners = [fleet.client(fleet.partner_token, node) for node in (0, 1)] * 20
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda client: client.post("/api/tenants/acme/leases", json=SHAPE).status_code, partners)
    assert sorted(answers) == [201] * INSTANCES + [409] * (40 - INSTANCES)

    ada, cy = fleet.client(fleet.tokens["ada"], node=0), fleet.client(fleet.tokens["cy"], node=1)
    streams = [Stream(client, fleet.room, {}) for client in (cy, fleet.client(fleet.tokens["cy"]))]
    ada.post(f"/api/{fleet.room}/messages", json={"parts": [{"kind": "text", "text": "Hello"}]}).raise_for_status()
    assert [stream.next_text() for stream in streams] == ["Hello", "Hello"]

    assert cy.get("/api/tenants/acme").status_code == 200
    ada.delete(f"/api/tenants/acme/members/{fleet.principals['cy']}").raise_for_status()
    assert cy.get("/api/tenants/acme").status_code == 404
    assert [stream.next().kind for stream in streams] == [CLOSED, CLOSED]

    assert "ada@example.com" in ada.get("/api/tenants/acme/export").raise_for_status().text
    fleet.nodes[1].run("backup", "hub.zip")

    # Rate limits are the fleet's, and no log holds a token.
    visitors = [fleet.client(node=node) for node in (0, 1)] * 16
    assert [visitor.get(f"/invite/wbi_{'0' * 48}/").status_code for visitor in visitors] == [404] * 30 + [429] * 2
    fleet.client().get(f"/invite/wbi_{'0' * 48}/")
    logs = "".join(node.log for node in fleet.nodes) + (fleet.directory / "access.log").read_text()
    assert "Traceback" not in logs
    assert not [token for token in (*fleet.tokens.values(), fleet.partner_token, "0" * 48) if token in logs]


def test_nothing_is_lost_when_nodes_and_the_database_fail_in_turn(fleet):
    primary = fleet.postgres()
    standby = fleet.synchronous_standby(primary)
    hosts = f"127.0.0.1:{primary.port},127.0.0.1:{standby.port}"
    fleet.start(f"postgres://hub@{hosts}/postgres?target_session_attrs=read-write").populate(instances=INSTANCES)

    with Traffic(fleet) as traffic:
        # Each in turn, so that one of them is holding the stream.
        for node in fleet.nodes:
            node.kill()
            traffic.run_on()
            node.start("serve", "--workers", "1")

        primary.stop("immediate")
        for node in (0, 1):
            for token in (fleet.tokens["ada"], "wbu_wrong"):
                client, started = fleet.client(token, node), time.monotonic()
                assert client.get("/api/tenants/acme").json()["code"] == "unavailable"
                print(f"503 in {(time.monotonic() - started) * 1000:.0f} ms")
            assert [client.get(path).status_code for path in ("/healthz", "/readyz", "/")] == [200, 503, 503]
        primary.start()
        traffic.run_on()

        primary.stop("immediate")
        standby.run("pg_ctl", "-D", standby.data, "promote")
    for node in (0, 1):
        eventually(lambda node=node: fleet.client(node=node).get("/readyz").is_success)
