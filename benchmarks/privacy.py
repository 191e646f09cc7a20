"""Exports and erases a person with 100,000 audit events and as many messages: `python -m benchmarks.privacy [COUNT]`.

On PostgreSQL, through one server process, while a bystander in another bench lists its members.
"""

import json
import statistics
import sys
import tempfile
import threading
import time
from contextlib import contextmanager

import psycopg

from tests.support.postgres import throwaway_cluster
from tests.support.server import Deployment

ADDRESS, NAME, PASSWORD, IP = "pat@example.com", "Pat Quillfeather", "a long enough passphrase", "203.0.113.7"

SET_PASSWORD = f"user = User.objects.get(email={ADDRESS!r}); user.set_password({PASSWORD!r}); user.save()"
EVENTS = """
INSERT INTO tenancy_auditevent (id, created_at, tenant_id, action, actor_kind, actor_id, actor_label, as_operator,
    target_type, target_id, target_label, after, ip, search_text)
SELECT 'evt_' || left(md5(n::text), 24), now() - n * interval '1 minute', %(bench)s, 'group.updated', 'user', %(user)s,
    %(address)s, false, 'group', 'grp_' || n, 'Group ' || n, jsonb_build_object('description', 'Number ' || n), %(ip)s,
    %(address)s || ' group ' || n
FROM generate_series(1, %(count)s) n"""
MESSAGES = """
INSERT INTO chat_event (id, created_at, workbench_id, number, kind, data, position, person, reply_count)
SELECT 'msg_' || left(md5(n::text), 24), created_at, workbench_id, number + n, kind, data, position + n, person, 0
FROM chat_event, generate_series(1, %(count)s - 1) n WHERE kind = 'chat.message'"""
LEFT = """SELECT (SELECT count(*) FROM tenancy_auditevent e WHERE e::text ~* 'pat@|quillfeather|203.0.113')
    + (SELECT count(*) FROM chat_event e WHERE e::text ~* 'quillfeather')"""


@contextmanager
def timed(label, bystander):
    waits, done = [], threading.Event()

    def keep_asking():
        while not done.wait(0.02):
            waits.append(bystander.get("/api/tenants/globex/members").raise_for_status().elapsed.total_seconds() * 1000)

    thread, start = threading.Thread(target=keep_asking), time.perf_counter()
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    seconds = time.perf_counter() - start
    print(f"{label:<26}{seconds:>8.1f}{statistics.median(waits):>12.1f}{max(waits):>10.0f}", flush=True)


def sent(client, path, **body):
    return client.post(f"/api/{path}", json=body).raise_for_status().json()


def run(hub, database, partner, pat, count):
    bench = sent(partner, "tenants", name="Acme")["id"]
    sent(partner, "tenants", name="Globex")
    for address, name in [("owner@example.org", "Owner"), (ADDRESS, NAME)]:
        user = sent(partner, "users", email=address, name=name, emailVerified=True)["id"]
        sent(partner, "tenants/acme/members", userId=user, role="owner")
    hub.run("shell", "-v0", "-c", SET_PASSWORD)
    login = sent(pat, "auth/app/v1/auth/login", email=ADDRESS, password=PASSWORD)
    pat.headers["X-Session-Token"] = login["meta"]["session_token"]
    room = sent(pat, "tenants/acme/workbenches", name="Launch")["id"]
    sent(pat, f"tenants/acme/workbenches/{room}/messages", parts=[{"kind": "text", "text": "Some words. " * 10}])
    for statement in (EVENTS, MESSAGES):
        database.execute(statement, {"bench": bench, "user": user, "address": ADDRESS, "ip": IP, "count": count})
    database.execute("VACUUM ANALYZE")

    print(f"{f'{count:,} of each':<26}{'seconds':>8}{'others, ms':>12}{'worst':>10}")
    with hub.client(hub.run("token", "create", "--partner", "--name", "Bystander")) as bystander:
        bystander.get("/api/tenants/globex/members")
        with timed("nothing", bystander):
            time.sleep(1)
        with timed("their own export", bystander):
            content = pat.get("/api/me/export", timeout=300).raise_for_status().content
        exported = json.loads(content)
        assert len(exported["messages"]) == count < len(exported["auditEvents"])
        with timed("erasure", bystander):
            partner.post(f"/api/users/{user}/erase", timeout=300).raise_for_status()
    assert database.execute(LEFT).fetchone() == (0,)


def main(count="100000"):
    with (
        throwaway_cluster() as cluster,
        tempfile.TemporaryDirectory() as directory,
        psycopg.connect(cluster.url(), autocommit=True, cursor_factory=psycopg.ClientCursor) as database,
    ):
        hub = Deployment(directory, DATABASE_URL=cluster.url())
        hub.run("setup", "--email", "operator@example.com")
        token = hub.run("token", "create", "--partner", "--name", "Benchmark")
        hub.start("serve", "--workers", "1")
        try:
            with hub.client(token) as partner, hub.client() as pat:
                run(hub, database, partner, pat, int(count))
        finally:
            hub.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
