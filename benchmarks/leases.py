"""Takes, renews and releases leases over HTTP, on PostgreSQL with durable commits and two workers."""

import argparse
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from statistics import median

import psycopg

from benchmarks.dataset import create_database, execute
from benchmarks.load import cpu_seconds, run_wrk
from tests.support.postgres import throwaway_cluster
from tests.support.server import Deployment

BENCHES = 50
FINISHED = 500_000
# The most that end between two vacuums.
UNVACUUMED = 20_000
LIMITS = {"concurrencyLimits": {"maxCpu": 10**6, "maxInstanceCount": 10**5}, "usageLimits": {"unitMinutes": 10**9}}

# As running leases that then end, which leaves in the indexes what real ones do.
_ADD_HISTORY = """
INSERT INTO usage_lease (id, tenant_id, key, kind, platform, cpu, memory_mb, ttl_seconds, started, expires,
    charged_until, due, charged_to, pool)
SELECT 'lse_' || left(md5(id || n), 24), id, 'past-' || n, 'instance', 'linux/amd64', 2, 4096, 300, time, time, time,
    time, id || ' ' || parent_id, id
FROM tenancy_tenant, generate_series({}, {}) n, LATERAL (SELECT extract(epoch FROM now()) * 1000 - n * 1000) t(time)
WHERE slug LIKE 'own-%';
UPDATE usage_lease SET due = NULL WHERE key LIKE 'past-%' AND due IS NOT NULL"""

_RECOUNT = """
SELECT count(*), coalesce(sum(cpu), 0) FROM usage_lease
WHERE due IS NOT NULL AND expires > extract(epoch FROM now()) * 1000"""


class Hub:
    def __init__(self, stack, cluster, name):
        self.url = create_database(cluster, name)
        self.postmaster = int((cluster.data / "postmaster.pid").read_text().split()[0])
        self.server = Deployment(stack.enter_context(tempfile.TemporaryDirectory()), DATABASE_URL=self.url)
        self.server.run("setup", "--email", "owner@example.com")
        self.token = self.server.run("token", "create", "--partner", "--name", "Benchmark")
        stack.callback(self.server.stop)
        self.client = self.server.start().client(self.token)

    def make_benches(self, prefix, *, parent=None, limits=None, count=BENCHES):
        slugs = [f"{prefix}-{number}" for number in range(count)]
        for slug in slugs:
            self.client.post("/api/tenants", json={"name": slug, "parentId": parent}).raise_for_status()
            if limits:
                self.client.patch(f"/api/tenants/{slug}/policies/usage", json=limits).raise_for_status()
        return slugs

    def add_history(self):
        each, recent = FINISHED // BENCHES, UNVACUUMED // BENCHES
        execute(self.url, _ADD_HISTORY.format(recent + 1, each))
        execute(self.url, "VACUUM ANALYZE usage_lease")
        execute(self.url, _ADD_HISTORY.format(1, recent))
        execute(self.url, "CHECKPOINT")

    def measure(self, slugs, seconds):
        pids = [self.server.process.pid, self.postmaster]
        before = list(map(cpu_seconds, pids))
        count, per_second, p99 = run_wrk("leases.lua", self.server.url, seconds, self.token, *slugs)
        spent = [(cpu_seconds(pid) - then) / count * 1000 for pid, then in zip(pids, before, strict=True)]
        return per_second, p99, *spent

    def recount(self):
        used = self.client.get("/api/tenants/workbench/usage").json()["used"]
        counted = (used["concurrencyLimits.maxInstanceCount"], used["concurrencyLimits.maxCpu"])
        with psycopg.connect(self.url) as database:
            assert counted == database.execute(_RECOUNT).fetchone(), "the counters differ from a recount"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=4)
    options = parser.parse_args()
    with ExitStack() as stack:
        cluster = stack.enter_context(throwaway_cluster(shared_buffers="512MB"))
        new, old = Hub(stack, cluster, "young"), Hub(stack, cluster, "aged")
        (parent,) = new.make_benches("parent", limits=LIMITS, count=1)
        cases = {
            "With no limits": (new, new.make_benches("free")),
            "Each with its own limits": (new, new.make_benches("own", limits=LIMITS)),
            "Under one parent's limits": (new, new.make_benches("child", parent=parent)),
            f"Own limits, after {FINISHED:,} finished leases": (old, old.make_benches("own", limits=LIMITS)),
        }
        old.add_history()
        results = defaultdict(list)
        for _ in range(1 + options.rounds):
            for name, (hub, slugs) in cases.items():
                results[name].append(hub.measure(slugs, options.seconds))
        # Requests that wrk left behind may still be running.
        time.sleep(1)
        new.recount()
        old.recount()
    print(
        f"| {BENCHES} benches | Operations a second | Rounds | p99, ms | Server CPU, ms each | Database CPU, ms each |"
    )
    print("|---" * 6 + "|")
    for name, (_warm_up, *rounds) in results.items():
        rate, p99, server, database = map(median, zip(*rounds, strict=True))
        spread = f"{min(rounds)[0]:,.0f} to {max(rounds)[0]:,.0f}"
        print(f"| {name} | {rate:,.0f} | {spread} | {p99:.0f} | {server:.2f} | {database:.2f} |")


if __name__ == "__main__":
    main()
