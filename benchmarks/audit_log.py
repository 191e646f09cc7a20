"""The audit log's pages and lists with a million events, nine in ten of them in one bench."""

import argparse
import contextlib
import statistics
import tempfile
import time

import httpx

from benchmarks.load import cpu_seconds
from tests.support.postgres import throwaway_cluster
from tests.support.server import Deployment

ROUNDS = 5
# Ada does nine in ten of the events, to Cy. Ben did one, long ago.
FILL = """
from django.db import connection
from tests.support.cast import Cast

cast = Cast()
ago = "now() - n * interval '1 second'"
if connection.vendor == "sqlite":
    ago = "datetime('now', '-' || n || ' seconds')"
with connection.cursor() as cursor:
    cursor.execute(f'''
WITH RECURSIVE numbers(n) AS (SELECT {EVENTS} UNION ALL SELECT n - 1 FROM numbers WHERE n > 1)
INSERT INTO tenancy_auditevent (id, created_at, tenant_id, action, actor_kind, actor_id, actor_label, as_operator,
    target_type, target_id, target_label, "before", "after", search_text)
SELECT 'evt_' || (2000000000 - n), {ago}, CASE WHEN n % 10 = 1 THEN '{cast.globex.id}' ELSE '{cast.acme.id}' END,
    CASE WHEN n % 3 = 0 THEN 'member.joined' ELSE 'member.updated' END, 'user',
    CASE WHEN n = {EVENTS} THEN '{cast.ben.id}' WHEN n % 10 = 1 THEN '{cast.gus.id}' ELSE '{cast.ada.id}' END,
    'ada@example.com', FALSE, 'membership', '{cast.cy.membership(cast.acme).id}', 'cy@example.com',
    '{{"role": "admin"}}', '{{"role": "member"}}',
    'ada@example.com changed the role of cy@example.com from admin to member. member.updated ada@example.com ' || n
FROM numbers''')
    if connection.vendor == "postgresql":
        cursor.execute("VACUUM ANALYZE")
print(cast.olga.browser.session.session_key, cast.ada.id, cast.ben.id)
"""
PAGES = ["", "q=changed", "q=nothing+here", "q=ben", "person=ada", "person=ben", "kind=members", "kind=catalog"]
PAGES += ["person=ada&kind=catalog", "person=ben&kind=members", "to=2020-01-01"]


def measure(hub, events):
    hub.run("migrate")
    session, ada, ben = hub.run("shell", "-v0", "-c", f"EVENTS = {events}\n{FILL}", timeout=600).split()[-3:]
    hub.start("serve", "--workers", "1", WORKBENCH_WORKER_IN_SERVER="0")
    lists = [f"actorId={ada}", f"actorId={ben}", f"targetId={ben}", "since=2020-01-01T00:00:00Z"]
    paths = [f"{page}?{query}" for page in ("/t/acme/audit/", "/admin/audit/") for query in PAGES]
    paths += [f"/api/{log}audit-events?{query}" for log in ("tenants/acme/", "") for query in lists]
    print(f"| With {events:,} events | Median, ms | The server's CPU, ms |\n|---|---|---|")
    with httpx.Client(base_url=hub.url, cookies={"sessionid": session}, timeout=60) as client:
        for path in paths:
            client.get(path).raise_for_status()
            seconds, cpu = [], cpu_seconds(hub.process.pid)
            for _ in range(ROUNDS):
                started = time.perf_counter()
                client.get(path).raise_for_status()
                seconds.append(time.perf_counter() - started)
            cpu = (cpu_seconds(hub.process.pid) - cpu) / ROUNDS
            shown = path.replace(ada, "ADA").replace(ben, "BEN")
            print(f"| `{shown}` | {statistics.median(seconds) * 1000:.0f} | {cpu * 1000:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--sqlite", action="store_true")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        database = {} if options.sqlite else {"DATABASE_URL": stack.enter_context(throwaway_cluster()).url()}
        hub = Deployment(stack.enter_context(tempfile.TemporaryDirectory()), **database)
        stack.callback(hub.stop)
        measure(hub, options.events)


if __name__ == "__main__":
    main()
