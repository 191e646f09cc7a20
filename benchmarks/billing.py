"""Reads a year of daily use for a bench with 1,000 under it, over HTTP, on PostgreSQL."""

import argparse
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from statistics import median

from benchmarks.dataset import create_database, execute
from tests.support.postgres import throwaway_cluster
from tests.support.server import Deployment

DAYS, READS = 365, 21
NAMES = ["meters.api_calls", "usageLimits.builds"]

_ADD_BENCHES = """
INSERT INTO tenancy_tenant SELECT child.* FROM tenancy_tenant parent, generate_series(1, {}) n, json_populate_record(
    parent, json_build_object('id', 'tnt_' || left(md5(n::text), 24), 'slug', 'team-' || n, 'parent_id', parent.id)
) child WHERE parent.slug = 'parent'"""
# As counting leaves them: each bench's use of each day is a row of its own, and one of its parent's.
_ADD_USE = """
INSERT INTO usage_tally (tenant_id, day, name, pool, amount)
SELECT charged, (now() AT TIME ZONE 'UTC')::date - date '1970-01-01' - ago, path, id, 1
FROM tenancy_tenant, unnest(ARRAY[id, parent_id]) charged, generate_series(0, {days} - 1) ago, unnest(ARRAY{names}) path
WHERE slug LIKE 'team-%' ORDER BY 1, 2, 3"""
_FOLD = "from accesspolicy.usage.engine.folding import fold_past_days\nwhile not fold_past_days(): pass"


def milliseconds(client, path):
    times = []
    for _ in range(READS):
        started = time.perf_counter()
        client.get(path).raise_for_status()
        times.append((time.perf_counter() - started) * 1000)
    return median(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--benches", type=int, default=1000)
    benches = parser.parse_args().benches
    with ExitStack() as stack:
        url = create_database(stack.enter_context(throwaway_cluster(shared_buffers="512MB")), "billing")
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        hub = Deployment(directory, DATABASE_URL=url, WORKBENCH_WORKER_IN_SERVER="0")
        hub.run("setup", "--email", "owner@example.com")
        token = hub.run("token", "create", "--partner", "--name", "Benchmark")
        stack.callback(hub.stop)
        client = hub.start("serve", "--workers", "1").client(token)
        client.post("/api/tenants", json={"name": "parent"}).raise_for_status()
        execute(url, _ADD_BENCHES.format(benches))
        execute(url, _ADD_USE.format(days=DAYS, names=NAMES))
        execute(url, "ANALYZE")
        started = time.perf_counter()
        hub.run("shell", "--command", _FOLD)
        folding = time.perf_counter() - started
        execute(url, "VACUUM ANALYZE usage_tally")

        today = datetime.now(UTC).date()
        year = f"?from={today - timedelta(days=DAYS - 1)}&to={today}"
        totals = client.get(f"/api/tenants/parent/usage/daily{year}").json()["totals"]
        assert totals == dict.fromkeys(NAMES, benches * DAYS), totals
        print(f"| {DAYS} days of {len(NAMES)} kinds of use, {benches:,} benches | Median, ms |\n|---|---|")
        for name, path in [
            ("All of them, as JSON", "parent/usage/daily"),
            ("All of them, as CSV", "parent/usage/daily/export"),
            ("One of them", "team-1/usage/daily"),
        ]:
            print(f"| {name} | {milliseconds(client, f'/api/tenants/{path}{year}'):.0f} |")
        print(f"| The worker's adding up of one day | {folding * 1000 / DAYS:.0f} |")


if __name__ == "__main__":
    main()
