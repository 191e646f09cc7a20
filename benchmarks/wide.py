"""Times every page, every API route and the common commands, on a small hub and on a large one."""

import json
import tempfile
import time
from statistics import median

from benchmarks.dataset import HERE, create_database, loaded_hub, token_of
from tests.support.environment import PROJECT
from tests.support.postgres import throwaway_cluster
from tests.support.server import Deployment

AIMS_MS = {"page": 150, "API": 30, "write": 150, "command": 1000, "export": 60_000}
SHOWN = 8
# These grow with the data by nature. `every_route` times them once.
BULK = ("export", ".csv")

SURVEY = """
import json
from django.test import Client
from tenancy.models import User
from tests.support.routes import api_operations, page_routes
client = Client()
client.force_login(User.objects.get(email={email!r}))
reads = ["api/" + operation[4:] for operation in api_operations() if operation.startswith("GET ")]
print(json.dumps([client.session.session_key, reads + page_routes()]))
"""
MEMBER_FILTERS = ("q=user777", "q=example", "q=nobody", "q=zq", "role=owner", "status=suspended")
SEARCHES = [
    "api/tenants?q=nobody",
    "api/users?email=user77@example.com",
    *(f"api/tenants/<tenant>/members?{query}" for query in MEMBER_FILTERS),
    "api/tenants/<tenant>/audit-events?action=tenant.moved",
    *(f"t/<tenant>/{page}/?q=nobody" for page in ("members", "invites", "grants", "audit", "switcher", "tenants")),
    *(f"admin/{page}/?q=nobody" for page in ("accounts", "tenants", "audit")),
    *(f"api/tenants/workbench/{route}" for route in ("children", "descendants", "usage")),
    *(f"t/workbench/{page}" for page in ("", "tenants/", "usage/")),
]


def median_ms(action, times=5):
    def once():
        started = time.perf_counter()
        action()
        return (time.perf_counter() - started) * 1000

    return median(once() for _ in range(times))


def time_routes(hub, bench, email, token):
    session, routes = json.loads(hub.run("shell", "-v0", "-c", SURVEY.format(email=email), PYTHONPATH=str(PROJECT)))
    clients = {"session": hub.client(), "token": hub.client(token)}
    clients["session"].cookies.set("sessionid", session)
    for route in routes + SEARCHES:
        path, api = "/" + route.replace("<tenant>", bench), route.startswith("api/")
        for credential in clients if api else ["session"]:
            get = clients[credential].get
            if "<" not in path and not any(word in path for word in BULK) and get(path).status_code == 200:
                yield "API" if api else "page", f"{path} ({email}, {credential})", median_ms(lambda: get(path))  # noqa: B023
    question = {"resource": "project:998:web", "action": "deploy"}
    check = median_ms(lambda: clients["token"].post(f"/api/tenants/{bench}/check", json=question).raise_for_status())
    yield "API", f"check ({email})", check


def time_connect(hub, bench):
    client = hub.client(hub.run("token", "create", "--partner", "--name", "Benchmark"))
    service, tenant_id = "/namespace.cloud.iam.v1beta.TenantService", client.get(f"/api/tenants/{bench}").json()["id"]
    for method, body in {"ListTenants": {}, "UpdatePolicies": {"tenantId": tenant_id, "policies": []}}.items():
        yield "API", method, median_ms(lambda: client.post(f"{service}/{method}", json=body).raise_for_status())  # noqa: B023


def time_commands(hub, bench, member):
    for command in (
        "doctor",
        "tenant tree",
        "token create --partner --name Timed",
        f"tenant show {bench}",
        f"member list {bench}",
        f"invite create {bench}",
        f"explain {bench} {member} read members",
        f"audit {bench}",
        f"policy show {bench}",
    ):
        yield "command", command, median_ms(lambda: hub.run(*command.split()), times=3)  # noqa: B023


def survey(title, hub, bench, people):
    started = time.perf_counter()
    hub.start()
    print(f"\n## {title}\n\nStarted in {time.perf_counter() - started:.1f} s\n")
    try:
        timings = [timing for email, token in people.items() for timing in time_routes(hub, bench, email, token)]
        timings += [*time_connect(hub, bench), *time_commands(hub, bench, list(people)[-1])]
    finally:
        hub.stop()
    report(timings)


def report(timings):
    for kind, aim in AIMS_MS.items():
        slowest = sorted(((ms, name) for of_kind, name, ms in timings if of_kind == kind), reverse=True)
        if not slowest:
            continue
        over = sum(ms > aim for ms, _ in slowest)
        print(f"{kind}: {len(slowest)} timed, median {median(ms for ms, _ in slowest):.0f} ms, {over} over {aim} ms")
        for ms, name in slowest[: max(over, SHOWN)]:
            print(f"  {ms:6.0f} ms  {name}")


def user_token(hub, email):
    return hub.run("token", "create", "--user", email, "--name", "Benchmark")


def survey_small(cluster, directory):
    hub = Deployment(directory, DATABASE_URL=create_database(cluster, "small"))
    hub.run("seed")
    survey(
        "The demo hub",
        hub,
        "acme",
        {email: user_token(hub, email) for email in ("owner@example.com", "tom@demo.example.com")},
    )


def survey_large(hub):
    people = {"operator@example.com": user_token(hub, "operator@example.com"), "user1@example.com": token_of(1)}
    survey("The large hub", hub, "tenant-1", people)
    print("\n## The large hub: every route, in process and rolled back\n")
    program = "from benchmarks.every_route import main; main()"
    report(json.loads(hub.run("shell", "-v0", "-c", program, PYTHONPATH=str(PROJECT), timeout=1200).splitlines()[-1]))


def main():
    with throwaway_cluster(shared_buffers="512MB") as cluster, tempfile.TemporaryDirectory() as directory:
        survey_small(cluster, directory)
        survey_large(loaded_hub(create_database(cluster, "large"), directory, HERE / "extremes.sql", scale=10))


if __name__ == "__main__":
    main()
