"""Imports 100,000 people on PostgreSQL, and exports them again: `python -m benchmarks.imports [ROWS] [CASE…]`.

Memory is the peak resident size of the command, or of the server's worker. The goal for invites is 10 s and 300 MB.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

from benchmarks.load import cpu_seconds, family
from tests.support.files import workbook
from tests.support.postgres import throwaway_cluster
from tests.support.server import Deployment

NAMES = ["José Müller", "Zoë Lefèvre", "Doe, Pat", "山田 太郎", "Sam O'Brien"]


def table(bench, count):
    people = (
        [n, f"{NAMES[n % 5]} {n}", f"Person.{n}@{bench}{n % 20}.example.org", "Member" if n % 50 else "Admin", "Sales"]
        for n in range(count)
    )
    return [["Employee id", "Full Name", "E-mail Address", "Role", "Department"], *people]


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


class Bench:
    def __init__(self, hub, database, slug, count):
        self.hub, self.database, self.slug, self.count = hub, database, slug, count
        self.id = json.loads(hub.run("tenant", "create", slug, "--json"))["id"]
        self.csv = write_csv(hub.directory / f"{slug}.csv", table(slug, count))

    def stored(self, table_name):
        query = f"SELECT count(*) FROM {table_name} WHERE tenant_id = %s"
        return self.database.execute(query, [self.id]).fetchone()[0]

    def command(self, label, *arguments):
        """Runs a command, prints its cost and returns the path of its output."""
        output, start = self.hub.directory / f"{label}.out", time.perf_counter()
        # A child starts with its parent's peak, so a small shell stands between.
        program = [sys.executable, "-c", MEASURE, *self.hub.program, *arguments]
        with output.open("wb") as file:
            run = subprocess.run(program, env=self.hub.environment(), stdout=file, stderr=subprocess.PIPE, text=True)
        assert run.returncode == 0, run.stderr
        cpu, kibibytes = map(float, run.stderr.split()[-2:])
        report(label, time.perf_counter() - start, cpu, kibibytes)
        return output

    def imported(self, label, path, *flags):
        return json.loads(self.command(label, "import-members", self.slug, path, "--json", *flags).read_bytes())


MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss, file=sys.stderr)
sys.exit(status)"""


def report(label, seconds, cpu, kibibytes):
    print(f"{label:<28}{seconds:>8.1f}{cpu:>8.1f}{kibibytes * 1024 / 1e6:>8.0f}", flush=True)


@contextmanager
def serving(hub, label):
    hub.start("serve", "--workers", "1")
    pid = hub.process.pid
    start, idle = time.perf_counter(), cpu_seconds(pid)
    try:
        yield
        statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in family(pid)]
        peak = max(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses)
        report(label, time.perf_counter() - start, cpu_seconds(pid) - idle, peak)
    finally:
        hub.stop()


def invites(bench):
    result = bench.imported("invites, CSV", bench.csv)
    assert len({row["url"] for row in result["rows"]}) == bench.stored("accesspolicy_invite") == bench.count
    assert bench.imported("the same again", bench.csv)["counts"]["skip"] == bench.count


def accounts(bench):
    result = bench.imported("accounts, CSV", bench.csv, "--accounts")
    assert result["counts"]["add"] == bench.stored("tenancy_membership") == bench.count
    with bench.command("export members", "export", "members", bench.slug).open(encoding="utf-8-sig") as exported:
        assert {row["name"] for row in csv.DictReader(exported)} == {row["name"] for row in result["rows"]}


def api(bench):
    content = workbook(People=table(bench.slug, bench.count))
    token = bench.hub.run("token", "create", "--partner", "--name", "Benchmark")
    with serving(bench.hub, "invites, XLSX, by the API"), bench.hub.client(token) as client:
        answer = client.post(f"/api/tenants/{bench.slug}/members/import", files={"file": content}, timeout=300)
    assert answer.json()["counts"]["invite"] == bench.stored("accesspolicy_invite") == bench.count


def seats(bench):
    bench.hub.run("policy", "set", bench.slug, "--seats", str(bench.count * 2))
    result = bench.imported("accounts, with a seat limit", bench.csv, "--accounts")
    assert result["counts"]["add"] == bench.stored("tenancy_membership") == bench.count


def page(bench):
    session = bench.hub.run("shell", "-v0", "-c", SIGN_IN)
    with serving(bench.hub, "invites, CSV, by the page"), bench.hub.client() as client:
        client.cookies.set("sessionid", session)
        form = f"/t/{bench.slug}/members/import/"
        client.get(form).raise_for_status()
        options = {"headers": {"X-CSRFToken": client.cookies["csrftoken"]}, "timeout": 300}
        preview = client.post(form, files={"file": bench.csv.read_bytes()}, **options).headers["Location"]
        client.get(preview, **options).raise_for_status()
        result = client.post(preview, files={"skip_errors": (None, "")}, **options).headers["Location"]
        while client.get(f"{result}progress/", **options).json()["status"] == "running":
            time.sleep(0.25)
        client.get(result, **options).raise_for_status()
    assert bench.stored("accesspolicy_invite") == bench.count


SIGN_IN = """
from django.test import Client
client = Client()
client.force_login(User.objects.get(email="owner@example.com"))
print(client.session.session_key)"""

CASES = {"invites": invites, "accounts": accounts, "seats": seats, "api": api, "page": page}


def main(count="100000", *cases):
    with (
        throwaway_cluster() as cluster,
        tempfile.TemporaryDirectory() as directory,
        psycopg.connect(cluster.url(), autocommit=True) as database,
    ):
        hub = Deployment(directory, DATABASE_URL=cluster.url())
        hub.run("setup", "--email", "owner@example.com")
        print(f"{f'{int(count):,} rows':<28}{'seconds':>8}{'CPU':>8}{'MB':>8}")
        for name in cases or CASES:
            CASES[name](Bench(hub, database, name, int(count)))


if __name__ == "__main__":
    main(*sys.argv[1:])
