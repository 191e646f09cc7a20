"""What each method does, asked in Connect's JSON."""

import gzip
import json
import re

import pytest
import time_machine
from django.db import connection
from django.test import Client
from django.utils import timezone

from accesspolicy.rpc.service import METHODS, SERVICE
from tests.support.usage import expiry_entry, lease, usage_entry

FIVE = usage_entry({"concurrency_limits": {"max_instance_count": "5"}})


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


def test_a_tenant_token_lasts_fifteen_minutes(cast, call):
    with time_machine.travel(timezone.now(), tick=False) as clock:
        token = call("IssueTenantToken", {"tenant_id": cast.acme.id})["bearerToken"]
        clock.shift(899)
        assert call("DescribePolicies", {}, token) == {"policies": [usage_entry({})], "revision": "1"}
        clock.shift(1)
        assert call("DescribePolicies", {}, token) == (401, "unauthenticated")


@pytest.mark.parametrize(
    ("method", "body", "field"),
    [
        ("IssueTenantToken", {"tenantId": "acme", "access": {"grants": []}}, "access"),
        ("IssueTenantToken", {"tenantId": "acme", "policies": [{}]}, "policies"),
        ("IssueTenantToken", {"tenantId": "acme", "durationSecs": "86401"}, "durationSecs"),
        ("IssueTenantToken", {"tenantId": "acme", "durationSecs": -1}, "durationSecs"),
        ("UpdatePolicies", {}, "tenantId"),
        ("UpdatePolicies", {"tenantId": 7}, "tenantId"),
        ("UpdatePolicies", {"tenantId": "acme", "tenant_id": "globex"}, "tenant_id"),
        ("UpdatePolicies", {"tenantId": "acme", "revision": "soon"}, "revision"),
        ("UpdatePolicies", {"tenantId": "acme", "policies": {}}, "policies"),
        ("UpdatePolicies", {"tenantId": "acme", "policies": [FIVE, None]}, "policies[1]"),
        ("UpdatePolicies", {"tenantId": "acme", "policies": [{}] * 200_000}, "policies"),
        ("UpdatePolicies", {"tenantId": "acme", "policies": [{"polcy": "x"}]}, "policies[0].polcy"),
        ("CreateTenant", {"policies": [expiry_entry("soon")]}, "policies[0].expirationPolicy.expiresAt"),
        ("CreateTenant", {"policies": [{"policy": "workbench.v1.Entitlement"}]}, "policies[0].policy"),
        ("CreateTenant", {"labels": [{"value": "gold"}]}, "labels[0].name"),
        ("CreateTenant", {"labels": [{"name": "tier"}] * 65}, "labels"),
        ("CreateTenant", {"externalAccountId": "x" * 256}, "externalAccountId"),
        ("EnsureTenantForExternalAccount", {}, "externalAccountId"),
        ("EnsureTenantForExternalAccount", {"externalAccountId": "x", "enrolledGroups": ["a"]}, "enrolledGroups"),
    ],
)
def test_a_bad_field_is_named(cast, method, body, field):
    answer = Client().post(f"/{SERVICE}/{method}", body, "application/json", headers=cast.partner.headers).json()
    assert (answer["code"], answer["message"].split()[0].removesuffix(":")) == ("invalid_argument", field)


def test_a_tenant_without_a_name_gets_a_readable_one(call):
    assert re.fullmatch("Customer [0-9A-F]{6}", call("CreateTenant", {})["tenant"]["visibleName"])


def test_a_creator_is_accepted_and_ignored(call):
    tenant = call("CreateTenant", {"creatorId": "someone", "visibleName": "Initech"})["tenant"]
    assert "creatorId" not in tenant
    assert call("ListTenants", {"creatorId": "someone"}) == call("ListTenants", {})


def test_another_service_is_unimplemented(cast):
    path = "/namespace.cloud.iam.v1beta.TokenService/IssueIdToken"
    assert Client().post(path, {}, "application/json", headers=cast.partner.headers).json()["code"] == "unimplemented"


def test_a_fault_shows_none_of_its_words(cast):
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE usage_externalaccount RENAME TO elsewhere")
    client = Client(raise_request_exception=False)
    answer = client.post(f"/{SERVICE}/ListTenants", {}, "application/json", headers=cast.partner.headers)
    assert (answer.status_code >= 500, "usage_externalaccount" in answer.text) == (True, False)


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
