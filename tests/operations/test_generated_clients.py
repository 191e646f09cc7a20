"""Clients made from the schema by other people's generators, with their defaults."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
from drf_spectacular.generators import SchemaGenerator

from tenancy.outbox.models import Payload
from tenancy.rest.operation_names import operation_name
from tests.support.environment import PROJECT, skip_or_fail
from tests.support.receivers import Receiver

NODE_PROGRAMS = PROJECT / ".venv/node/node_modules/.bin"

TYPESCRIPT = """
import type { components, operations, webhooks } from "./api";

type Body<Name extends keyof operations> =
  NonNullable<operations[Name]["requestBody"]> extends { content: { "application/json": infer Json } } ? Json : never;
type Members = operations["listTenantMembers"]["responses"][200]["content"]["application/json"];
type Event = webhooks["event"]["post"]["requestBody"]["content"]["application/json"];

export const user: Body<"createUser"> = { email: "ada@example.com" };
export const invite: Body<"createTenantInvite"> = {};
export const customer: Body<"createTenantCustomer"> = { name: "Initech" };
// @ts-expect-error An address is required.
export const nobody: Body<"createUser"> = { name: "Ada" };
export const roles = (page: Members): string[] => page.data.map((member) => member.role);
export const room = (problem: components["schemas"]["Problem"]): number => (problem.max ?? 0) - (problem.used ?? 0);
export const percent = (event: Event): number => (event.type === "quota.threshold" ? event.data.percent : 0);
"""


@pytest.fixture(scope="module")
def schema_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("clients") / "schema.json"
    path.write_text(json.dumps(SchemaGenerator().get_schema(public=True)))
    return path


@pytest.fixture
def receiver(configure):
    configure(webhook_private_hosts=("127.0.0.1/32",))
    with closing(Receiver()) as started:
        yield started


def run(*command, cwd):
    # The generator formats what it writes with the ruff that it finds.
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_python_client_calls_a_real_server(schema_file, committed_cast, twin, monkeypatch):
    folder = schema_file.parent
    generate = [sys.executable, "-m", "openapi_python_client", "generate"]
    run(*generate, "--path", schema_file, "--fail-on-warning", cwd=folder)
    monkeypatch.syspath_prepend(folder / "workbench-api-client")
    from workbench_api_client import AuthenticatedClient, models
    from workbench_api_client.api.accounts import create_user
    from workbench_api_client.api.customers import create_tenant_customer
    from workbench_api_client.api.members import create_tenant_member, list_tenant_members
    from workbench_api_client.api.permissions import check_tenant

    operations = sum(map(len, json.loads(schema_file.read_text())["paths"].values()))
    assert len(list(folder.glob("*/*/api/*/[!_]*.py"))) == operations

    cast = committed_cast
    hub = twin.start("serve", "--workers", "1", WORKBENCH_EXTRA_APPS="tests.billing", PYTHONPATH=str(PROJECT))
    with AuthenticatedClient(hub.url, cast.partner_token.secret) as client:
        user = create_user.sync(client=client, body=models.NewUser(email="new@example.com", external_id="7"))
        assert (user.external_id, user.email_verified) == ("7", False)

        first = list_tenant_members.sync("acme", client=client, limit=2)
        second = list_tenant_members.sync("acme", client=client, limit=2, cursor=first.next_cursor)
        assert [member.name for member in first.data + second.data][:3] == ["Ada", "Ben", "Cy"]

        cast.partner.patch("tenants/acme/policies/entitlements", {"seats": 1}, 200)
        problem = create_tenant_member.sync("acme", client=client, body=models.NewMember(user_id=user.id))
        assert (problem.code, problem.max_, problem.requested) == ("quota_exceeded", 1, 1)

        question = models.Question(action="manage", resource="members", principal_id=cast.cy.membership(cast.acme).id)
        assert check_tenant.sync("acme", client=client, body=question).allowed is False

        body = models.BillingCustomerRequest(name="Initech")
        assert create_tenant_customer.sync("acme", client=client, body=body).name == "Initech"


def test_the_typescript_types_compile(schema_file):
    if not (shutil.which("node") and (NODE_PROGRAMS / "openapi-typescript").exists()):
        skip_or_fail("needs Node 20 and `npm install --prefix .venv/node openapi-typescript typescript@5`")
    folder = schema_file.parent
    (folder / "use.ts").write_text(TYPESCRIPT)
    run(NODE_PROGRAMS / "openapi-typescript", schema_file, "--output", "api.ts", cwd=folder)
    run(NODE_PROGRAMS / "tsc", "--strict", "--noEmit", "--lib", "es2020", "use.ts", cwd=folder)


def test_what_a_webhook_is_sent_fits_the_schema(schema_file, cast, receiver):
    hook = cast.partner.post("webhooks", {"url": receiver.url, "events": ["*"]}, 201)
    cast.partner.post(f"webhooks/{hook['id']}/test")
    cast.partner.patch("tenants/acme/policies/entitlements", {"seats": 4}, 200)
    cast.nia.join(cast.acme)
    sent = [json.loads(body) for body in Payload.objects.values_list("body", flat=True)]
    assert {"webhook.test", "quota.threshold", "member.joined"} <= {payload["type"] for payload in sent}
    schema = json.loads(schema_file.read_text()) | {"$ref": "#/components/schemas/WebhookPayload"}
    assert all(map(jsonschema.Draft202012Validator(schema).is_valid, sent))


@pytest.mark.parametrize(
    ("route", "name"),
    [
        ("GET tenants/{tenant}/workbenches/{id}", "getTenantWorkbench"),
        ("POST tenants/{tenant}/invites", "createTenantInvite"),
        ("PATCH tenants/{tenant}/access-policy", "updateTenantAccessPolicy"),
        ("PUT tenants/{tenant}/policies", "setTenantPolicies"),
        ("DELETE me/tokens/{id}", "deleteMyToken"),
        ("POST tenants/{tenant}/resume", "resumeTenant"),
        ("POST tenants/{tenant}/transfer-ownership", "transferTenantOwnership"),
        ("POST webhooks/deliveries/replay", "replayWebhookDeliveries"),
        ("POST webhooks/deliveries/{id}/replay", "replayWebhookDelivery"),
        ("GET tenants/{tenant}/members/export", "exportTenantMembers"),
    ],
)
def test_a_name_follows_from_the_route(route, name):
    method, path = route.split()
    assert operation_name(method, f"/api/{path}", is_list=False) == name
