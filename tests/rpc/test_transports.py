"""Each workflow on each transport, with other people's clients, against one real server."""

import json
from functools import partial

import grpc
import pytest

from accesspolicy.protos.tenants_pb2 import UpdatePoliciesRequest
from accesspolicy.rpc.service import METHODS, SERVICE
from tests.support.environment import free_port
from tests.support.rpc import Refused, grpcurl, raw_grpc, transports
from tests.support.server import own_hub
from tests.support.usage import MACHINE, expiry_entry, usage_entry

FIVE = usage_entry({"concurrency_limits": {"max_cpu": "16", "max_instance_count": "5"}})
PAST = expiry_entry("2020-01-02T03:04:05.678Z")


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    port = free_port()
    with own_hub(tmp_path_factory.mktemp("rpc"), WORKBENCH_GRPC_PORT=str(port), WORKBENCH_ACCESS_LOG="1") as hub:
        hub.run("setup", "--email", "operator@example.com")
        hub.partner = hub.run("token", "create", "--partner", "--name", "Backend")
        hub.target = f"127.0.0.1:{port}"
        yield hub.start("serve", "--workers", "1")


class Customer:
    """A new tenant, as its partner's backend sees it."""

    def __init__(self, hub, transport):
        self.send = transports(hub.url, hub.target)[transport]
        self.call = partial(self.send, token=hub.partner)
        self.rest = hub.client(hub.partner)
        self.id = self.call("CreateTenant", {"creatorId": "someone"})["tenant"]["id"]
        self.token = self.call("IssueTenantToken", {"tenantId": self.id, "actorId": "ci"})["bearerToken"]

    def update(self, policies, revision=0):
        self.call("UpdatePolicies", {"tenantId": self.id, "policies": policies, "revision": revision})

    def describe(self):
        return self.send("DescribePolicies", {}, self.token)

    def lease(self):
        return self.rest.post(f"/api/tenants/{self.id}/leases", json=MACHINE).json().get("code", "held")


@pytest.fixture(params=["connect-json", "connect-binary", "grpcio", "grpcurl"])
def customer(request, hub):
    return Customer(hub, request.param)


def refusal(action, *arguments, **options):
    with pytest.raises(Refused) as refused:
        action(*arguments, **options)
    return refused.value


def test_replacing_the_list_and_reading_it(customer):
    other = {"id": "kept", "policy": "example.v1.Note", "value": '"Zoë"'}
    customer.update([FIVE, other])
    assert customer.describe() == {"policies": [FIVE, other], "revision": "2"}


def test_changing_one_setting_with_the_revision(customer):
    customer.update([FIVE])
    read = customer.describe()
    usage = json.loads(read["policies"][0]["value"])
    usage["concurrency_limits"]["max_cpu"] = "32"
    customer.update([usage_entry(usage)], read["revision"])
    assert customer.describe() == {"policies": [usage_entry(usage)], "revision": "3"}


def test_losing_the_race(customer):
    revision = customer.describe()["revision"]
    customer.update([FIVE], revision)
    assert refusal(customer.update, [], revision).code == "failed_precondition"
    assert customer.describe()["policies"] == [FIVE]


def test_setting_an_expiry_and_clearing_it(customer):
    customer.update([FIVE, PAST])
    assert (customer.describe()["policies"], customer.lease()) == ([FIVE, PAST], "tenant_expired")
    customer.update([FIVE, PAST, {"expirationPolicy": {}}])
    assert (customer.describe()["policies"], customer.lease()) == ([FIVE], "held")


def test_per_shape_limits_are_enforced(customer):
    one_of_that_shape = {"shape": {"cpu": 2, "memoryMb": 4096}, "limits": {"maxInstanceCount": 1}}
    customer.update([usage_entry({"perPlatformLimits": {"linux/amd64": {"perShapeLimits": [one_of_that_shape]}}})])
    assert [customer.lease(), customer.lease()] == ["held", "quota_exceeded"]


def test_refusals_have_the_same_codes(customer):
    attempts = {
        "invalid_argument": partial(customer.update, [{"policy": "example.v1.Note", "value": "\0"}]),
        "unauthenticated": partial(customer.send, "ListTenants", {}, "wbp_wrong"),
        "permission_denied": partial(customer.send, "ListTenants", {}, customer.token),
        "not_found": partial(customer.call, "SuspendTenant", {"tenantId": "tnt_0"}),
        "resource_exhausted": partial(customer.update, [{"policy": "example.v1.Note", "value": "x" * 2**20}]),
    }
    assert [refusal(attempt).code for attempt in attempts.values()] == list(attempts)
    assert customer.describe()["revision"] == "1"


def test_a_change_is_audited_as_the_partners(customer):
    customer.update([FIVE])
    event = customer.rest.get(f"/api/tenants/{customer.id}/audit-events").json()["data"][0]
    assert (event["action"], event["actor"]["label"]) == ("policy.updated", "Backend")


def test_an_event_carries_the_calls_address_and_id(customer):
    customer.update([FIVE])
    event = customer.rest.get(f"/api/tenants/{customer.id}/audit-events").json()["data"][0]
    assert (event["ip"], len(event["requestId"])) == ("127.0.0.1", 16)


@pytest.fixture(params=["connect", "grpc"])
def send_bytes(request, hub):
    def over_connect(name, raw):
        answer = hub.client(hub.partner).post(
            METHODS[name].path, content=raw, headers={"Content-Type": "application/proto"}
        )
        if not answer.is_success:
            raise Refused(**answer.json())

    if request.param == "connect":
        return over_connect
    return lambda name, raw: raw_grpc(hub.target, METHODS[name].path, raw, hub.partner)


def field(number, content):
    """A short string or message, as the wire has it."""
    return bytes([number << 3 | 2, len(content)]) + content


@pytest.mark.parametrize(
    ("method", "more", "says"),
    [
        pytest.param("IssueTenantToken", field(4, b""), "number 4", id="a token's policies"),
        pytest.param("IssueTenantToken", field(5, b""), "number 5", id="a token's access"),
        pytest.param("UpdatePolicies", field(2, field(9, b"x")), "policies[0].9", id="an unknown field within"),
        pytest.param("UpdatePolicies", b"\x10\x01", "number 2", id="a number where the list belongs"),
        pytest.param("UpdatePolicies", field(2, b"abc")[:-1], "binary form", id="cut short"),
        pytest.param("UpdatePolicies", field(2, field(2, b"\xff")), "binary form", id="not UTF-8"),
        pytest.param("UpdatePolicies", field(2, b"") * 400_000, "too many", id="an endless list"),
        pytest.param(
            "UpdatePolicies", field(2, field(4, field(1, b"\x08" + b"\xff" * 8 + b"\x7f"))), "expiresAt", id="no time"
        ),
    ],
)
def test_a_bad_binary_message_is_refused_and_changes_nothing(hub, send_bytes, method, more, says):
    customer = Customer(hub, "grpcio")
    refused = refusal(send_bytes, method, field(1, customer.id.encode()) + more)
    assert (refused.code, says in refused.message) == ("invalid_argument", True), refused
    assert customer.describe()["revision"] == "1"


def test_a_grpc_message_that_is_too_large_only_once_unpacked_is_refused(hub):
    raw = UpdatePoliciesRequest(tenant_id="x" * 2**24).SerializeToString()
    path = METHODS["UpdatePolicies"].path
    refused = refusal(raw_grpc, hub.target, path, raw, hub.partner, compression=grpc.Compression.Gzip)
    assert refused.code == "resource_exhausted"


@pytest.mark.parametrize("pieces", [0, 2])
def test_a_chunked_body_counts_whole_or_not_at_all(hub, pieces):
    customer = Customer(hub, "grpcio")
    body = json.dumps({"tenantId": customer.id, "policies": [FIVE]}).encode()
    chunks, headers = iter([body[:20], body[20:]][:pieces]), {"Content-Type": "application/json"}
    answer = customer.rest.post(METHODS["UpdatePolicies"].path, content=chunks, headers=headers)
    assert (answer.status_code, customer.describe()["revision"]) == ((200, "2") if pieces else (400, "1"))


@pytest.mark.parametrize("path", [f"/{SERVICE}/EnsureTenantGroup", "/namespace.cloud.iam.v1beta.TokenService/List"])
def test_the_rest_of_the_api_is_unimplemented_over_grpc(hub, path):
    assert refusal(raw_grpc, hub.target, path, b"", hub.partner).code == "unimplemented"


def test_reflection_lists_the_methods(hub):
    assert grpcurl("-plaintext", hub.target, "list", SERVICE).stdout.split() == sorted(
        f"{SERVICE}.{name}" for name in METHODS
    )


@pytest.mark.parametrize("service", ["", SERVICE])
def test_health(hub, service):
    answer = grpcurl("-plaintext", "-d", json.dumps({"service": service}), hub.target, "grpc.health.v1.Health/Check")
    assert json.loads(answer.stdout) == {"status": "SERVING"}


def test_a_grpc_call_is_in_the_access_log(hub):
    refusal(raw_grpc, hub.target, METHODS["ResumeTenant"].path, field(1, b"tnt_0"), hub.partner)
    assert f"route=/{SERVICE}/ResumeTenant status=404" in hub.log
