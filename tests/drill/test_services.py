"""Redis going away, and PgBouncer in each of its modes."""

import json

import psycopg
import pytest

from tests.support.server import Deployment, eventually

pytestmark = pytest.mark.drill


def test_without_redis_sign_in_and_invites_answer_503_until_it_is_back(fleet):
    fleet.start(fleet.postgres().url()).populate(instances=1)
    ada, visitor = fleet.client(fleet.tokens["ada"]), fleet.client(node=0)
    invite = ada.post("/api/tenants/acme/invites", json={}).json()["token"]

    def statuses():
        login = visitor.post("/api/auth/app/v1/auth/login", json={"email": "ada@example.com", "password": "wrong"})
        return [login.status_code, *(visitor.get(path).status_code for path in (f"/invite/{invite}/", "/readyz"))]

    fleet.redis.kill()
    fleet.redis.wait()
    assert statuses() == [503, 503, 503]
    assert ada.post("/api/tenants/acme/check", json={"resource": "r", "action": "a"}).json() == {"allowed": True}
    fleet.start_redis()
    eventually(lambda: statuses() == [400, 200, 200])


@pytest.mark.parametrize(("mode", "pooled"), [("session", ""), ("session", "0"), ("transaction", "")])
def test_a_pooler_needs_no_setting(fleet, mode, pooled):
    hub = Deployment(fleet.directory, DATABASE_URL=fleet.pgbouncer(fleet.postgres(), mode), WORKBENCH_POOLED=pooled)
    hub.run("setup", "--email", "ada@example.com")
    [database] = [row for row in json.loads(hub.run("doctor", "--json")) if row["check"] == "Database"]
    assert (database["level"], "pooler" in database["message"]) == ("ok", pooled == "")


def test_behind_a_pooler_a_time_zone_other_than_utc_is_refused(fleet):
    cluster = fleet.postgres()
    with psycopg.connect(cluster.url(), autocommit=True) as admin:
        admin.execute("ALTER DATABASE postgres SET timezone TO 'Asia/Tokyo'")
    [line] = Deployment(fleet.directory, DATABASE_URL=fleet.pgbouncer(cluster)).attempt("serve").stderr.splitlines()
    assert "not Asia/Tokyo. Run `ALTER DATABASE" in line
