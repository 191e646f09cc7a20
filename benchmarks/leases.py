"""Takes, renews and releases leases over HTTP, on PostgreSQL with durable commits and two workers."""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import psycopg

from tests.support.postgres import throwaway_cluster
from tests.support.server import Deployment

BENCHES = 50
FINISHED = 500_000
LIMITS = {"concurrencyLimits": {"maxCpu": 10**6, "maxInstanceCount": 10**5}, "usageLimits": {"unitMinutes": 10**9}}

_ADD_HISTORY = """
INSERT INTO usage_lease (id, tenant_id, key, kind, platform, cpu, memory_mb, ttl_seconds, started, expires,
    charged_until, due, charged_to, pool)
SELECT 'lse_' || left(md5(n || id), 24), tenant_id, n || id, kind, platform, cpu, memory_mb, ttl_seconds, started,
    expires, charged_until, NULL, charged_to, pool
FROM (SELECT * FROM usage_lease WHERE due IS NULL ORDER BY id LIMIT 100) sample, generate_series(1, %s) n"""

_RECOUNT = """
SELECT count(*), coalesce(sum(cpu), 0) FROM usage_lease
WHERE due IS NOT NULL AND expires > extract(epoch FROM now()) * 1000"""


def make_benches(client, prefix, *, parent=None, limits=None, count=BENCHES):
    slugs = [f"{prefix}-{number}" for number in range(count)]
    for slug in slugs:
        client.post("/api/tenants", json={"name": slug, "parentId": parent}).raise_for_status()
        if limits:
            client.patch(f"/api/tenants/{slug}/policies/usage", json=limits).raise_for_status()
    return slugs


def cpu_seconds(pid):
    main = psutil.Process(pid)
    return sum(sum(process.cpu_times()[:2]) for process in [main, *main.children(recursive=True)])


def measure(hub, token, slugs, seconds, pids):
    options = ["-t1", "-c16", f"-d{seconds}s", "--timeout", "5s", "-s", Path(__file__).with_suffix(".lua")]
    before = list(map(cpu_seconds, pids))
    output = subprocess.check_output(["wrk", *options, hub.url, "--", token, *slugs], text=True)
    count, duration, p99, failed = map(float, output.splitlines()[-1].split())
    assert not failed, f"{failed:.0f} wrong or failed answers"
    server, database = ((cpu_seconds(pid) - spent) / count * 1e6 for pid, spent in zip(pids, before, strict=True))
    return f"{count / duration:,.0f} | {p99:.0f} | {server:,.0f} | {database:,.0f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=8)
    seconds = parser.parse_args().seconds
    with throwaway_cluster(shared_buffers="256MB") as cluster, tempfile.TemporaryDirectory() as directory:
        hub = Deployment(directory, DATABASE_URL=cluster.url())
        hub.run("setup", "--email", "owner@example.com")
        token = hub.run("token", "create", "--partner", "--name", "Benchmark")
        try:
            client = hub.start().client(token)
            pids = [hub.process.pid, int((cluster.data / "postmaster.pid").read_text().split()[0])]
            own = make_benches(client, "own", limits=LIMITS)
            (parent,) = make_benches(client, "parent", limits=LIMITS, count=1)
            cases = {
                f"{BENCHES} benches with no limits": make_benches(client, "free"),
                f"{BENCHES} benches, each with its own limits": own,
                f"{BENCHES} benches under one parent's limits": make_benches(client, "child", parent=parent),
            }
            measure(hub, token, own, 2, pids)
            print("| Case | Operations a second | p99, ms | Server CPU, µs each | Database CPU, µs each |")
            print("|---" * 5 + "|")
            for name, slugs in cases.items():
                print(f"| {name} | {measure(hub, token, slugs, seconds, pids)} |", flush=True)
            with psycopg.connect(cluster.url(), autocommit=True) as database:
                database.execute(_ADD_HISTORY, [FINISHED // 100])
                database.execute("VACUUM ANALYZE usage_lease")
                database.execute("CHECKPOINT")
                print(f"| Own limits, after {FINISHED:,} finished leases | {measure(hub, token, own, seconds, pids)} |")
                # Requests that wrk left behind may still be running.
                time.sleep(1)
                used = client.get("/api/tenants/workbench/usage").json()["used"]
                counted = (used["concurrencyLimits.maxInstanceCount"], used["concurrencyLimits.maxCpu"])
                assert counted == database.execute(_RECOUNT).fetchone(), "the counters differ from a recount"
        finally:
            hub.stop()


if __name__ == "__main__":
    main()
