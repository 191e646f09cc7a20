"""The stated limits, just past their edge and far past it, on a real server that has little memory to spare."""

import gzip
import itertools
import json
import sys

import httpx
import psutil
import pytest

from tests.support.environment import skip_or_fail
from tests.support.rooms import POLL, text

KIB, MIB = 2**10, 2**20
SPARE_MEMORY = 256 * MIB
# Of the server's own processor time, which a busy machine does not stretch. The client's timeout caps the wait.
CPU_SECONDS = 1
T = "/api/tenants/acme"
CONNECT = "/namespace.cloud.iam.v1beta.TenantService/ListTenants"
AS_JSON = {"Content-Type": "application/json"}
AS_FORM = {"Content-Type": "multipart/form-data; boundary=edge"}


class CappedHub:
    def __init__(self, hub, cast):
        self.hub, self.wrong = hub, []
        self.owner, self.partner = hub.client(cast.ada.token), hub.client(cast.partner_token.secret)
        room = self.owner.post(f"{T}/workbenches", json={"name": "Launch"}).json()
        self.room = f"{T}/workbenches/{room['id']}"
        server = psutil.Process(hub.process.pid)
        self.processes = [server, *server.children(recursive=True)]
        for process in self.processes:
            process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + SPARE_MEMORY,) * 2)

    def cpu_time(self):
        return sum(sum(process.cpu_times()[:2]) for process in self.processes)

    def refuses(self, client, request, says, *, cpu_seconds=CPU_SECONDS, **options):
        """Notes an answer that is not a quick, short refusal with those words in it."""
        before = self.cpu_time()
        try:
            response = client.request(*request.split(), **options)
        except httpx.TransportError as error:
            pytest.fail("\n".join([*self.wrong, f"{request[:99]} ({says}): {error!r}", self.hub.log[-2000:]]))
        spent = self.cpu_time() - before
        clear = response.status_code in (400, 409, 413, 429) and says in response.text and len(response.text) < KIB
        if not clear or "json" not in response.headers["Content-Type"] or spent > cpu_seconds:
            self.wrong.append(f"{request[:99]} ({says}): {response.status_code} in {spent:.1f} s {response.text[:200]}")

    def check(self):
        assert not self.wrong, "\n".join(self.wrong)
        assert all(process.status() != psutil.STATUS_ZOMBIE for process in self.processes), self.hub.log
        assert self.owner.get(T).json()["name"] == "Acme"


@pytest.fixture
def capped(committed_cast, twin):
    if sys.platform != "linux":
        skip_or_fail("needs Linux, to cap the memory of a running process")
    twin.start("serve", "--workers", "1", WORKBENCH_WORKER_IN_SERVER="0", WORKBENCH_WEBHOOK_PRIVATE_HOSTS="127.0.0.1")
    return CappedHub(twin, committed_cast)


def compact(body):
    return json.dumps(body, separators=(",", ":")).encode()


def chunks(size, head=b"", tail=b""):
    yield head
    yield from itertools.repeat(b" " * MIB, size // MIB)
    yield b" " * (size % MIB) + tail


def part(name, filename=None):
    disposition = f'form-data; name="{name}"' + (f'; filename="{filename}"' if filename else "")
    return f"--edge\r\nContent-Disposition: {disposition}\r\n\r\n".encode()


END = b"\r\n--edge--\r\n"


def test_bodies(capped):
    owner, partner = capped.owner, capped.partner
    assert owner.patch(T, content=chunks(MIB - 2, b"{}"), headers=AS_JSON).status_code == 200
    for request in (f"PATCH {T}", "POST /api/auth/app/v1/auth/login", f"POST {CONNECT}"):
        for size in (MIB + 1, 2 * SPARE_MEMORY):
            for length in ({}, {"Content-Length": str(size)}):
                capped.refuses(partner, request, "1 MiB", content=chunks(size), headers=AS_JSON | length)
    page = partner.post("/accounts/login/", content=chunks(2 * SPARE_MEMORY))
    assert (page.status_code, "1 MiB" in page.text, "<html" in page.text) == (413, True, True)
    for request in (f"PATCH {T}", "POST /api/auth/app/v1/auth/login", f"POST {CONNECT}"):
        for depth in (33, MIB // 2):
            capped.refuses(partner, request, "32 levels", content=b"[" * depth + b"]" * depth, headers=AS_JSON)
    for packed in (gzip.compress(b" " * (MIB + 1)), gzip.compress(b" " * MIB) * 900):
        capped.refuses(
            partner, f"POST {CONNECT}", "1048576", content=packed, headers=AS_JSON | {"Content-Encoding": "gzip"}
        )

    blobs, roster = f"POST {capped.room}/blobs", f"POST {T}/members/import"
    file = part("file", "people.csv")
    assert owner.post(f"{capped.room}/blobs", content=chunks(25 * MIB, file, END), headers=AS_FORM).status_code == 201
    for request, limit in ((blobs, 25), (roster, 20)):
        capped.refuses(owner, request, f"{limit} MiB", content=chunks(limit * MIB + 1, file, END), headers=AS_FORM)
        capped.refuses(owner, request, "25 MiB", content=chunks(2 * SPARE_MEMORY, file, END), headers=AS_FORM)
        capped.refuses(owner, request, "too_large", content=chunks(20 * MIB, part("note"), END), headers=AS_FORM)
        for each in (part("note"), file):
            capped.refuses(owner, request, "too_large", content=(each + b"x\r\n") * 100_000 + END, headers=AS_FORM)
    for row, count in ((b"a@example.com\n", 100_001), (b"a@example.com\n", 1_400_000), (b"a\n", 10_000_000)):
        content = file + b"email\n" + row * count + END
        capped.refuses(owner, roster, "100,000", content=content, headers=AS_FORM, cpu_seconds=5)
    capped.refuses(owner, f"GET {T}/members?{'a=1&' * 1001}", "too_large")
    capped.check()


def test_values(capped):
    owner, partner, messages = capped.owner, capped.partner, f"POST {capped.room}/messages"
    check, machine = {"action": "a", "resource": "r"}, {"platform": "linux/amd64", "cpu": 1, "memoryMb": 1}
    grant, hook = {"role": "member", "effect": "allow", **check}, {"url": f"{capped.hub.url}/"}
    long, huge = 1_000_000, 2**64 - 1
    # Who asks, what, the limit, a size far past it, the body of a given size, and what the refusal must say.
    for client, request, limit, far, body, says in [
        (owner, f"PATCH {T}", 100, long, lambda n: {"name": "x" * n}, "100"),
        (partner, "POST /api/tenants", 63, long, lambda n: {"name": "New", "slug": "x" * n}, "63"),
        (owner, f"POST {T}/invites", 1000, huge, lambda n: {"maxUses": n}, "000"),
        (owner, f"POST {T}/invites", 254, long, lambda n: {"email": "x" * (n - 12) + "@example.com"}, "email"),
        (partner, f"POST {T}/leases", 3600, huge, lambda n: machine | {"ttlSeconds": n}, "600"),
        (partner, f"POST {T}/leases", 2**14, huge, lambda n: machine | {"cpu": n}, "384"),
        (partner, f"POST {T}/leases", 2**25, huge, lambda n: machine | {"memoryMb": n}, "432"),
        (owner, f"POST {T}/check/batch", 1000, 30_000, lambda n: {"checks": [check] * n}, "000"),
        (owner, f"POST {T}/check", 255, long, lambda n: check | {"action": "x" * n}, "255"),
        (owner, f"POST {T}/check", 255, long, lambda n: check | {"resource": "x" * n}, "255"),
        (owner, f"POST {T}/grants", 255, long, lambda n: grant | {"action": "x" * n}, "255"),
        (owner, f"POST {T}/grants", 255, long, lambda n: grant | {"resource": "x" * n}, "255"),
        (partner, f"PUT {T}/policies", 64, 60_000, lambda n: {"policies": [{"policy": "p"}] * n}, "64"),
        (owner, messages, 64 * KIB, long, lambda n: text("x" * n), "64 KiB"),
        (owner, messages, 64 * KIB // 3, 170_000, lambda n: text("\u200b" * n + "x"), "64 KiB"),
        (owner, messages, 20, 35_000, lambda n: {"parts": text("x")["parts"] * n}, "20"),
        (owner, messages, 20, 100_000, lambda n: {"parts": [POLL | {"options": [*map(str, range(n))]}]}, "20"),
        (owner, f"POST {T}/catalog", 64 * KIB, long, lambda n: {"name": "a", "data": {"a": "x" * n}}, "64 KiB"),
        (owner, f"POST {T}/credentials", 64 * KIB, long, lambda n: {"name": "a", "secret": "x" * n}, "64 KiB"),
        (partner, "POST /api/webhooks", 2000, long, lambda n: {"url": hook["url"].ljust(n, "x")}, "000"),
        (partner, "POST /api/webhooks", 100, 90_000, lambda n: hook | {"events": [f"a.{i}" for i in range(n)]}, "100"),
        (
            owner,
            f"PATCH {T}/access-policy",
            200,
            80_000,
            lambda n: {"allowedDomains": [f"a{i}.org" for i in range(n)]},
            "200",
        ),
    ]:
        for size in (limit + 1, far):
            capped.refuses(client, request, says, content=compact(body(size)), headers=AS_JSON)

    # Within the limit on size, but with as many faults as it has room for.
    for request, body, says in [
        (f"PATCH {T}", {str(number): 0 for number in range(100_000)}, "unknown_field"),
        (f"PATCH {T}", {"x" * long: 0}, "unknown_field"),
        (f"PATCH {T}/access-policy", {"allowedDomains": [0] * 500_000}, "allowedDomains"),
        (f"PATCH {T}/access-policy", {"allowedDomains": ["x" * long]}, "omain"),
        (f"POST {T}/check/batch", {"checks": [{}] * 340_000}, "checks"),
        ("POST /api/workbench-tenancies/kinds", {"tenantIds": [0] * 500_000}, "tenantIds"),
        ("POST /api/webhooks", hook | {"events": [0] * 500_000}, "events"),
        (f"PATCH {T}/policies/usage", {"perPlatformLimits": {str(n): 0 for n in range(100_000)}}, "perPlatformLimits"),
        (
            f"PATCH {T}/policies/usage",
            {"perPlatformLimits": {"linux/amd64": {"perShapeLimits": [{}] * 300_000}}},
            "perShapeLimits",
        ),
    ]:
        capped.refuses(partner, request, says, content=compact(body), headers=AS_JSON)

    for number in range(100):
        assert partner.post("/api/webhooks", json={"url": f"{hook['url']}{number}"}).status_code == 201
    capped.refuses(partner, "POST /api/webhooks", "100", json=hook)
    capped.check()
