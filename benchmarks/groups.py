"""What groups add to a check, and what filters, inherited grants and large groups cost. One caller, real server."""

import statistics
import tempfile
import time

import httpx

from benchmarks.dataset import HERE, LARGE, execute, loaded_hub, token_of
from tests.support.postgres import throwaway_cluster

GROUPS, GRANTS_A_GROUP, FILTERED = 20, 3, 2000
FILL = """INSERT INTO tenancy_groupmember (group_id, principal_id, tenant_id, created_at)
    SELECT '{group}', m.id, m.tenant_id, clock_timestamp()
    FROM tenancy_membership m JOIN tenancy_tenant t ON t.id = m.tenant_id WHERE {where}"""
DENIES = f"""INSERT INTO tenancy_grant (id, tenant_id, group_id, role, effect, action, resource, created_at)
    SELECT 'grt_' || left(md5('grt' || n), 24), tenant_id, id, '', 'deny', 'read', 'invoice:' || n, now()
    FROM tenancy_group, generate_series(1, {FILTERED}) n WHERE id = '{{group}}'"""


def medians(*operations, rounds=100):
    """In ms. They take turns, so that whatever else the machine does falls on all alike."""
    times = [[] for _ in operations]
    for _ in range(rounds + 10):
        for operation, its_times in zip(operations, times, strict=True):
            started = time.perf_counter()
            operation()
            its_times.append((time.perf_counter() - started) * 1000)
    return [statistics.median(its_times[10:]) for its_times in times]


class Stage:
    def __init__(self, client, url):
        self.client, self.url = client, url

    def call(self, method, path, person=None, **body):
        """As the partner, or as a person of the data set."""
        headers = {"Authorization": f"Bearer {token_of(person)}"} if person else {}
        answer = self.client.request(method, f"/api/tenants/{path}", json=body or None, headers=headers)
        assert answer.is_success, answer.text
        return answer.content and answer.json()

    def group(self, bench, name, members_where, *, inherit=False):
        group = self.call("POST", f"{bench}/groups", name=name, inherit=inherit)["id"]
        execute(self.url, FILL.format(group=group, where=members_where))
        return group

    def allow(self, bench, action, resource, **subject):
        return self.call("POST", f"{bench}/grants", effect="allow", action=action, resource=resource, **subject)["id"]

    def analyze(self):
        execute(self.url, "VACUUM ANALYZE tenancy_groupmember, tenancy_group, tenancy_grant")


def only(bench, person):
    return f"t.slug = '{bench}' AND m.user_id = (SELECT id FROM tenancy_user WHERE name = 'user{person}')"


def checks(stage):
    for number in range(GROUPS):
        group = stage.group("tenant-1", f"Group {number}", only("tenant-1", 2))
        for action in ("approve", "export", "write")[:GRANTS_A_GROUP]:
            stage.allow("tenant-1", action, f"kind{number}:*", groupId=group)
    stage.analyze()

    def check(person):
        answer = stage.call("POST", "tenant-1/check", person, action="approve", resource="kind7:1")
        assert answer["allowed"] == (person == 2)

    none, many = medians(lambda: check(3), lambda: check(2), rounds=1000)
    print(f"| A check for a member of no group | {none:.2f} ms |")
    print(f"| Of {GROUPS} groups, with {GRANTS_A_GROUP} grants each | {many:.2f} ms ({many / none - 1:+.0%}) |")


def filters(stage):
    person = LARGE + 2
    execute(stage.url, DENIES.format(group=stage.group("tenant-2", "Restricted", only("tenant-2", person))))
    stage.analyze()

    def ask():
        answer = stage.call("POST", "tenant-2/check/filter", person, action="read", prefix="invoice:")
        assert (answer["allowed"], len(answer["except"])) == (True, FILTERED)

    print(f"| A filter over {FILTERED:,} grants | {medians(ask)[0]:.1f} ms |")


def inherited_grants(stage):
    def changing(home, members_where, below, person):
        group = stage.group(home, f"From {home}", members_where, inherit=True)

        def allowed():
            return stage.call("POST", f"{below}/check", person, action="pay", resource="invoice:1")["allowed"]

        grant = stage.allow(home, "pay", "invoice:*", groupId=group)
        assert allowed()
        stage.call("DELETE", f"{home}/grants/{grant}")
        assert not allowed()
        return lambda: stage.call("DELETE", f"{home}/grants/{stage.allow(home, 'pay', 'invoice:*', groupId=group)}")

    one = changing("tenant-3", "t.slug = 'wide-1'", "wide-1", 2)
    wide = changing("workbench", "t.slug LIKE 'wide-%' AND t.slug <> 'wide-1'", "wide-9", 10)
    stage.analyze()
    for label, ms in zip(("one bench", "20,000 benches"), medians(one, wide, rounds=50), strict=True):
        print(f"| Adding and deleting a grant of a group that is used in {label} | {ms:.1f} ms |")


def large_group(stage):
    everyone = stage.group("tenant-4", "Everyone", "t.slug = 'tenant-4'")
    stage.allow("tenant-4", "approve", "report:*", groupId=everyone)
    stage.analyze()
    path, cursor = f"tenant-4/groups/{everyone}/members", ""

    def next_page():
        nonlocal cursor
        page = stage.call("GET", f"{path}?cursor={cursor}")
        assert len(page["data"]) == 50
        cursor = page["nextCursor"]

    def who(action, count):
        assert len(stage.call("POST", "tenant-4/check/who", action=action, resource="report:1")["data"]) == count

    member = stage.call("GET", f"{path}?limit=1")["data"][0]["id"]
    operations = {
        "A page of a group of 100,000": next_page,
        "Taking one of them out and putting them back": lambda: [
            stage.call(method, f"{path}/{member}") for method in ("DELETE", "PUT")
        ],
        "A page of who may, if all of them may": lambda: who("approve", 50),
        "If one of them may": lambda: who("manage", 1),
    }
    for label, ms in zip(operations, medians(*operations.values(), rounds=20), strict=True):
        print(f"| {label} | {ms:.1f} ms |")


def main():
    with throwaway_cluster() as cluster, tempfile.TemporaryDirectory() as directory:
        hub = loaded_hub(cluster.url(), directory, HERE / "groups.sql")
        token = hub.run("token", "create", "--partner", "--name", "Benchmark")
        print("| Median, on PostgreSQL | |\n|---|---|")
        try:
            hub.start("serve", "--workers", "1")
            with httpx.Client(base_url=hub.url, headers={"Authorization": f"Bearer {token}"}, timeout=30) as client:
                for measure in (checks, filters, inherited_grants, large_group):
                    measure(Stage(client, cluster.url()))
        finally:
            hub.stop()


if __name__ == "__main__":
    main()
