"""SCIM: creating and deactivating users beside `@better-auth/scim`, then filters and groups in a large directory."""

import hashlib
import http.client
import json
import statistics
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from benchmarks.contenders import WORKERS, Peer, installed_by_npm
from benchmarks.dataset import HERE, create_database, execute
from benchmarks.load import cpu_seconds
from tests.support.postgres import throwaway_cluster
from tests.support.server import Deployment

CONNECTIONS, USERS, ROUNDS, SAMPLES = 8, 300, 3, 50
CORE = "urn:ietf:params:scim:schemas:core:2.0"
VERIFY_DOMAIN = """
from accesspolicy.sso.models import Domain
from tenancy.models import Tenant
Domain.objects.create(tenant=Tenant.objects.get(slug="acme"), name="acme.example", verified=True, vouched_for=True)"""


class Provider:
    """Keeps a connection for each thread."""

    def __init__(self, name, server, base, token, cluster):
        self.name, self.server, self.base, self.local = name, server, base, threading.local()
        self.pids = server.process.pid, int((cluster.data / "postmaster.pid").read_text().split()[0])
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/scim+json"}

    def send(self, method, path, body=None):
        if not hasattr(self.local, "connection"):
            self.local.connection = http.client.HTTPConnection("127.0.0.1", self.server.port)
        self.local.connection.request(method, f"{self.base}/{path}", body and json.dumps(body).encode(), self.headers)
        response = self.local.connection.getresponse()
        content = response.read()
        assert response.status < 300, (self.name, response.status, content)
        return content and json.loads(content)

    def patch(self, path, /, **operation):
        self.send(
            "PATCH", path, {"schemas": ["urn:ietf:params:scim:api:messages:2.0:PatchOp"], "Operations": [operation]}
        )

    def create(self, key):
        address = f"{key}@acme.example"
        user = {
            "schemas": [f"{CORE}:User"],
            "userName": address,
            "externalId": key,
            "displayName": f"User {key}",
            "name": {"givenName": "User", "familyName": key},
            "emails": [{"value": address, "type": "work", "primary": True}],
            "active": True,
        }
        return self.send("POST", "Users", user)["id"]

    def deactivate(self, user_id):
        self.patch(f"Users/{user_id}", op="replace", path="active", value=False)

    def timed(self, work, items):
        """The results, how many came a second, and the CPU for each in ms, of server and database together."""
        started, cpu = time.monotonic(), sum(map(cpu_seconds, self.pids))
        with ThreadPoolExecutor(CONNECTIONS) as threads:
            results = list(threads.map(work, items))
        seconds, cpu = time.monotonic() - started, sum(map(cpu_seconds, self.pids)) - cpu
        return results, len(items) / seconds, cpu / len(items) * 1000

    def round(self, label, size):
        ids, *creating = self.timed(self.create, [f"{label}-{number}" for number in range(size)])
        _, *deactivating = self.timed(self.deactivate, ids)
        assert self.timed(lambda id_: self.send("GET", f"Users/{id_}")["active"], ids[::50])[0] == [False] * len(
            ids[::50]
        )
        return *creating, *deactivating


def workbench(hub, cluster):
    hub.run("setup", "--email", "operator@example.com")
    hub.run("tenant", "create", "Acme")
    hub.run("shell", "-c", VERIFY_DOMAIN)
    token = hub.run("scim", "create-token", "acme")
    return Provider("Workbench", hub.start("serve", "--workers", WORKERS), "/scim/v2", token, cluster)


def better_auth(server, cluster):
    script = installed_by_npm("better_auth_scim")[1] / "server.mjs"
    server.settings["PORT"] = str(server.port)
    server.run(script, "migrate")
    return Provider(
        "@better-auth/scim", server.start(str(script)), "/api/auth/scim/v2", server.settings["TOKEN"], cluster
    )


def race(providers):
    for provider in providers:
        provider.round("warm", USERS)
    rounds = [[provider.round(f"round{number}", USERS) for provider in providers] for number in range(ROUNDS)]
    print("| | Created a second | CPU, ms | Deactivated a second | CPU, ms |\n|---|---|---|---|---|")
    for provider, results in zip(providers, zip(*rounds, strict=True), strict=True):
        medians = map(statistics.median, zip(*results, strict=True))
        print("| {} | {:,.0f} | {:.1f} | {:,.0f} | {:.1f} |".format(provider.name, *medians))


def report(label, work):
    times = []
    for number in range(60_000, 60_000 + SAMPLES):
        started = time.perf_counter()
        work(number, f"scu_{hashlib.md5(str(number).encode()).hexdigest()[:24]}")
        times.append((time.perf_counter() - started) * 1000)
    print(f"| {label} | {statistics.median(times):.1f} |")


def large_directory(ours, url):
    group_id = ours.send("POST", "Groups", {"schemas": [f"{CORE}:Group"], "displayName": "Everyone"})["id"]
    # Checking each row's foreign keys would take longer than all the rest.
    execute(url, f"SET session_replication_role = replica; {(HERE / 'scim.sql').read_text()}")
    execute(url, "VACUUM ANALYZE")
    del ours.local.connection
    print("\n| 100,000 users, one request at a time | Median, ms |\n|---|---|")
    for text in (
        'userName eq "BULK{}@acme.example"',
        'externalId eq "bulk{}"',
        'displayName eq "Bulk {}"',
        'emails[type eq "work"].value eq "bulk{}@acme.example"',
    ):

        def find(number, user_id, text=text):
            found = ours.send("GET", f"Users?filter={quote(text.format(number))}")["Resources"]
            assert [user["id"] for user in found] == [user_id]

        report(f"`{text.format('…')}`", find)

    def change(op):
        return lambda _, user_id: ours.patch(f"Groups/{group_id}", op=op, path="members", value=[{"value": user_id}])

    for op, label, size in ("add", "Add one member to", 50_000 + SAMPLES), ("remove", "Remove one from", 50_000):
        report(f"{label} a group of 50,000", change(op))
        assert execute(url, "SELECT count(*) FROM tenancy_groupmember") == [(size,)]


def main():
    with throwaway_cluster() as cluster, tempfile.TemporaryDirectory() as directory:
        url, secret = create_database(cluster, "workbench"), "only-for-the-benchmark-" + "5e1f" * 8
        hub = Deployment(directory, DATABASE_URL=url)
        settings = {"SECRET": secret, "TOKEN": secret[::-1], "WORKERS": WORKERS, "NODE_ENV": "production"}
        peer = Peer(directory, ["node"], DATABASE_URL=create_database(cluster, "better_auth"), **settings)
        try:
            ours = workbench(hub, cluster)
            race([ours, better_auth(peer, cluster)])
            peer.stop()
            suspended = execute(url, "SELECT count(*) FROM tenancy_membership WHERE status = 'suspended'")
            assert suspended == [(USERS * (ROUNDS + 1),)]
            large_directory(ours, url)
        finally:
            hub.stop()
            peer.stop()


if __name__ == "__main__":
    main()
