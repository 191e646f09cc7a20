"""The Connect endpoint."""

import gzip
import json
from datetime import UTC, datetime

import pytest
from connectrpc.client import ConnectClientSync
from connectrpc.code import Code
from connectrpc.compat import google_protobuf_binary_codec, google_protobuf_json_codec
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from django.test import Client
from google.protobuf import json_format

from accesspolicy.rpc.service import METHODS, SERVICE
from accesspolicy.usage.schema import USAGE_POLICY
from tests.support.protos import PROTO
from tests.support.usage import expiry_entry, lease, usage_entry

FIVE = usage_entry({"concurrency_limits": {"max_instance_count": "5"}})


def test_a_connect_client_against_the_real_server(committed_cast, twin):
    cast, hub = committed_cast, twin.start("serve", "--workers", "1")
    tenant_id, partner = cast.acme.id, cast.partner_token.secret

    def send(name, request, response, token=partner, codec=google_protobuf_json_codec):
        method = MethodInfo(
            name=name,
            service_name=SERVICE,
            input=type(request),
            output=PROTO[response],
            idempotency_level=IdempotencyLevel.UNKNOWN,
            stream_type=StreamType.UNARY,
        )
        with ConnectClientSync(hub.url, codec=codec()) as client:
            return client.execute_unary(request=request, method=method, headers={"Authorization": f"Bearer {token}"})

    def update(policies, revision=0, **options):
        send(
            "UpdatePolicies",
            PROTO["Update"](tenant_id=tenant_id, policies=policies, revision=revision),
            "Empty",
            **options,
        )

    def describe():
        return send("DescribePolicies", PROTO["Empty"](), "Described", token)

    def usage_in(described):
        return json_format.Parse(described.policies[0].value, PROTO["UsagePolicy"]())

    token = send("IssueTenantToken", PROTO["TokenRequest"](tenant_id=tenant_id, actor_id="ci"), "Token").bearer_token
    usage = PROTO["UsagePolicy"](concurrency_limits={"max_cpu": 16, "max_instance_count": 5})
    update([{"policy": USAGE_POLICY, "value": json_format.MessageToJson(usage)}])
    read = describe()
    assert (usage_in(read), read.revision) == (usage, 2)

    usage.concurrency_limits.max_cpu = 32
    read.policies[0].value = json_format.MessageToJson(usage)
    update(read.policies, read.revision)
    with pytest.raises(ConnectError) as lost:
        update([], read.revision)
    assert lost.value.code == Code.FAILED_PRECONDITION

    past = datetime(2020, 1, 2, 3, 4, 5, 678000, tzinfo=UTC)
    update([*describe().policies, {"expiration_policy": {"expires_at": past}}], 3)
    assert describe().policies[-1].expiration_policy.expires_at.ToDatetime(UTC) == past
    assert lease(cast, status=403)["code"] == "tenant_expired"
    update([*describe().policies, {"expiration_policy": {}}], 4)
    read = describe()
    assert (usage_in(read), len(read.policies), read.revision) == (usage, 1, 5)
    lease(cast)

    with pytest.raises(ConnectError, match="application/json"):
        update([], codec=google_protobuf_binary_codec)
    body = json.dumps({"tenantId": tenant_id, "policies": [FIVE]}).encode()
    for chunks, status in [([body[:20], body[20:]], 200), ([], 400)]:
        headers = {"Content-Type": "application/json"}
        answer = hub.client(partner).post(f"/{SERVICE}/UpdatePolicies", content=iter(chunks), headers=headers)
        assert (answer.request.headers["Transfer-Encoding"], answer.status_code) == ("chunked", status)
        assert describe().policies[0].value == FIVE["value"]


@pytest.fixture
def call(cast):
    def post(method, body, token=cast.partner_token.secret, content_type="application/json", **headers):
        headers["Authorization"] = f"Bearer {token}"
        data = body if isinstance(body, bytes) else json.dumps(body)
        answer = Client(enforce_csrf_checks=True).post(f"/{SERVICE}/{method}", data, content_type, headers=headers)
        assert answer["Content-Type"] == "application/json"
        if answer.status_code == 200:
            return answer.json()
        assert answer.json().keys() == {"code", "message"}
        return answer.status_code, answer.json()["code"]

    return post


def test_each_method_takes_one_kind_of_token(cast, call):
    tenant = call("IssueTenantToken", {"tenantId": cast.acme.id})["bearerToken"]
    for name, method in METHODS.items():
        other = cast.partner_token.secret if method.token == "tenant" else tenant
        for token in (other, cast.olga.token, cast.agent.token.secret):
            assert call(name, {}, token) == (403, "permission_denied")
        assert call(name, {}, "wbp_wrong") == (401, "unauthenticated")


def test_a_tenant_token_lasts_fifteen_minutes_and_is_never_wider_than_asked(cast, call, clock):
    token = call("IssueTenantToken", {"tenant_id": cast.acme.id})["bearerToken"]
    clock.shift(899)
    assert call("DescribePolicies", {}, token) == {"policies": [usage_entry({})], "revision": "1"}
    clock.shift(1)
    assert call("DescribePolicies", {}, token) == (401, "unauthenticated")
    for more in ({"access": {"grants": []}}, {"durationSecs": "99999999"}):
        assert call("IssueTenantToken", {"tenantId": cast.acme.id, **more}) == (400, "invalid_argument")


def test_what_the_protocol_refuses(call):
    assert call("Nothing", {}) == (501, "unimplemented")
    assert call("ListTenants", b"\0", content_type="application/grpc")[0] == 415
    assert call("UpdatePolicies", {"tenantId": "tnt_0"}) == (404, "not_found")
    assert call("UpdatePolicies", {}) == call("ListTenants", b"{") == (400, "invalid_argument")
    zipped = {"Content-Encoding": "gzip"}
    assert call("ListTenants", b"{}", **zipped) == (400, "invalid_argument")
    assert call("ListTenants", gzip.compress(b" " * 2**24), **zipped) == (429, "resource_exhausted")


def test_the_life_of_a_tenant(cast, call):
    labels, expired = [{"name": "tier", "value": "gold"}], [FIVE, expiry_entry("2020-01-01T00:00:00Z")]
    wanted = {"visibleName": "Initech", "externalAccountId": "cus_1", "labels": labels}
    tenant = call("EnsureTenantForExternalAccount", wanted | {"policies": expired})["tenant"]
    own = {"tenantId": tenant["id"]}
    assert tenant.items() > wanted.items()
    assert call("CreateTenant", wanted) == (400, "failed_precondition")
    assert call("EnsureTenantForExternalAccount", wanted | {"policies": [usage_entry({})]}) == {"tenant": tenant}
    assert cast.partner.get("tenants/initech/policies", 200)["policies"] == expired
    call("UpdateTenant", own | {"visibleName": "Initrode", "policies": [FIVE]})
    renamed = call("UpdateTenant", own | {"visibleName": "Penetrode", "policies": []})["tenant"]
    assert renamed == tenant | {"visibleName": "Penetrode"}
    assert cast.partner.get("tenants/initech/policies", 200) == {"policies": [FIVE], "revision": "3"}

    first = call("ListTenants", {"limit": 2})
    assert [row["visibleName"] for row in first["tenants"]] == ["Acme", "Globex"]
    rest = {"tenants": [renamed], "cursor": ""}
    assert (
        call("ListTenants", {"cursor": first["cursor"]}) == call("ListTenants", {"externalAccountId": "cus_1"}) == rest
    )
    assert [row["id"] for row in cast.partner.rows("tenants?externalAccountId=cus_1")] == [tenant["id"]]
    assert cast.ada.api.rows("tenants?externalAccountId=cus_1") == []

    assert call("SuspendTenant", own) == {}
    lease(cast, "initech", 409)
    assert call("ResumeTenant", own) == {}
    lease(cast, "initech")
    assert call("RemoveTenant", own) == {}
    assert call("ListTenants", {"externalAccountId": "cus_1"})["tenants"] == []
