"""What must hold across two nodes, and through the loss of one part after another."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from tests.drill.sign_ins import SignIns
from tests.drill.traffic import INSTANCES, QUESTION, SHAPE, Traffic
from tests.support.server import eventually
from tests.support.streams import CLOSED, Stream
from workbench.admission.batching import APPLICATION_NAME

pytestmark = pytest.mark.drill


@pytest.mark.parametrize("pooled", [False, True], ids=["direct", "pgbouncer"])
def test_a_quota_a_stream_an_upload_and_a_revocation_hold_across_nodes(fleet, pooled):
    cluster, (bucket, storage_url) = fleet.postgres(), fleet.bucket()
    if pooled:
        fleet.start(fleet.pgbouncer(cluster), WORKBENCH_POOLED="1", WORKBENCH_STORAGE_URL=storage_url)
    else:
        fleet.start(cluster.url(), WORKBENCH_STORAGE_URL=storage_url)
    fleet.populate(instances=INSTANCES)

    partners = [fleet.client(fleet.partner_token, node) for node in (0, 1)] * 20
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda client: client.post("/api/tenants/acme/leases", json=SHAPE).status_code, partners)
    assert sorted(answers) == [201] * INSTANCES + [409] * (40 - INSTANCES)

    ada, cy = fleet.client(fleet.tokens["ada"], node=0), fleet.client(fleet.tokens["cy"], node=1)
    streams = [Stream(client, fleet.room, {}) for client in (cy, fleet.client(fleet.tokens["cy"]))]
    ada.post(f"/api/{fleet.room}/messages", json={"parts": [{"kind": "text", "text": "Hello"}]}).raise_for_status()
    assert [stream.next_text() for stream in streams] == ["Hello", "Hello"]

    content = os.urandom(9 * 2**20)  # Enough for S3's multipart upload.
    blob = ada.post(f"/api/{fleet.room}/blobs", files={"file": ("big.bin", content)}).raise_for_status().json()["id"]
    ada.post(f"/api/{fleet.room}/messages", json={"parts": [{"kind": "file", "blobId": blob}]}).raise_for_status()
    assert [stream.next().data["parts"][0]["blobId"] for stream in streams] == [blob, blob]
    assert cy.get(f"/api/{fleet.room}/blobs/{blob}").content == content
    assert [stored.size for stored in bucket.objects.all()] == [len(content)]

    assert cy.get("/api/tenants/acme").status_code == 200
    ada.delete(f"/api/tenants/acme/members/{fleet.principals['cy']}").raise_for_status()
    assert cy.get("/api/tenants/acme").status_code == 404
    assert cy.get(f"/api/{fleet.room}/blobs/{blob}").status_code == 404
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


def assert_checks_run_on_each_loop(fleet, cluster):
    """Each node's event loop has a connection of its own, which shows in the database once it has served a check."""
    clients = [fleet.client(fleet.tokens["cy"], node) for node in (0, 1)]
    served = "SELECT count(*) FROM pg_stat_activity WHERE application_name = %s AND query LIKE '%%tenancy_grant%%'"

    def both_served():
        for client in clients:
            client.post("/api/tenants/acme/check", json=QUESTION)
        return admin.execute(served, [APPLICATION_NAME]).fetchone() == (2,)

    with psycopg.connect(cluster.url(), autocommit=True) as admin:
        eventually(both_served)


def test_nothing_is_lost_when_nodes_and_the_database_fail_in_turn(fleet):
    primary = fleet.postgres()
    standby = fleet.synchronous_standby(primary)
    hosts = f"127.0.0.1:{primary.port},127.0.0.1:{standby.port}"
    url = f"postgres://hub@{hosts}/postgres?target_session_attrs=read-write"
    sign_ins = SignIns(fleet.start(url, WORKBENCH_SSO_PRIVATE_HOSTS="127.0.0.1").populate(instances=INSTANCES))

    with Traffic(fleet) as traffic:
        # Each in turn, so that one of them is holding the stream.
        for node in fleet.nodes:
            with sign_ins.interrupted():
                node.kill()
                traffic.run_on()
            node.start("serve", "--workers", "1")

        assert_checks_run_on_each_loop(fleet, primary)
        primary.stop("immediate")
        for node in (0, 1):
            for token in (fleet.tokens["ada"], "wbu_wrong"):
                client, started = fleet.client(token, node), time.monotonic()
                assert client.get("/api/tenants/acme").json()["code"] == "unavailable"
                print(f"503 in {(time.monotonic() - started) * 1000:.0f} ms")
                assert client.post("/api/tenants/acme/check", json=QUESTION).json()["code"] == "unavailable"
            assert [client.get(path).status_code for path in ("/healthz", "/readyz", "/")] == [200, 503, 503]
        sign_ins.assert_refresh_is_put_off()
        primary.start()
        traffic.run_on()

        assert_checks_run_on_each_loop(fleet, primary)
        with sign_ins.interrupted():
            primary.stop("immediate")
            standby.run("pg_ctl", "-D", standby.data, "promote")
            traffic.run_on()
        assert_checks_run_on_each_loop(fleet, standby)
    for node in (0, 1):
        eventually(lambda node=node: fleet.client(node=node).get("/readyz").is_success)
