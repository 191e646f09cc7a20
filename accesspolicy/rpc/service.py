"""The methods of the tenant service, whatever the transport. `accesspolicy/protos/tenants.proto` describes them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from google.protobuf import json_format
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from accesspolicy.actions import external_accounts
from accesspolicy.actions.restructuring import delete_bench
from accesspolicy.protos import bad_field
from accesspolicy.protos import tenants_pb2 as messages
from accesspolicy.usage.actions import policies, tokens
from accesspolicy.usage.document import Document, PolicyList
from accesspolicy.usage.models import MAX_KEY_LENGTH, ExternalAccount
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor, ActorKind
from tenancy.authz.credentials import bearer_credential
from tenancy.authz.gate import enter, identify
from tenancy.db.sql import fetch_prepared
from tenancy.errors import Forbidden, found
from tenancy.models import Tenant
from tenancy.rest.inputs import validated
from tenancy.rest.paging import DEFAULT_LIMIT, MAX_LIMIT, PageQuery, page
from tenancy.text.cleaning import MAX_NAME_LENGTH

_DESCRIBED = messages.DESCRIPTOR.services_by_name["TenantService"]
SERVICE: str = _DESCRIBED.full_name
MAX_LABELS = 64
_TENANT_OF_TOKEN = "SELECT tenant_id FROM tenancy_token WHERE id = %s"

TenantFacts = (
    messages.CreateTenantRequest | messages.EnsureTenantForExternalAccountRequest | messages.UpdateTenantRequest
)


def _text(path: str, text: str, *, required: bool = False, longest: int = MAX_KEY_LENGTH) -> str:
    if required and not text:
        raise bad_field(path, "it is required")
    if len(text) > longest:
        raise bad_field(path, f"it is at most {longest} characters")
    return text


def _enter(actor: Actor, tenant_id: str) -> Access:
    return enter(actor, _text("tenantId", tenant_id, required=True))


def _document(entries: Sequence[messages.TenantPolicy]) -> Document:
    listed = validated(PolicyList, {"policies": [json_format.MessageToDict(entry) for entry in entries]})
    return Document.parse(listed.policies)


def _particulars(request: TenantFacts) -> external_accounts.Particulars:
    if len(request.labels) > MAX_LABELS:
        raise bad_field("labels", f"a tenant has at most {MAX_LABELS}")
    labels = [
        {
            "name": _text(f"labels[{index}].name", label.name, required=True),
            "value": _text(f"labels[{index}].value", label.value),
        }
        for index, label in enumerate(request.labels)
    ]
    external_id = _text("externalAccountId", request.external_account_id)
    document = _document(request.policies) if request.policies else None
    return external_accounts.Particulars(request.visible_name, external_id, labels, document)


def _tenant(bench: Tenant) -> messages.Tenant:
    account = getattr(bench, "external_account", None) or ExternalAccount()
    return messages.Tenant(
        id=bench.id,
        visible_name=bench.name,
        external_account_id=account.external_id,
        labels=account.labels,
        created_at=bench.created_at,
    )


def _tenant_response(tenant_id: str) -> messages.TenantResponse:
    return messages.TenantResponse(tenant=_tenant(Tenant.objects.select_related("external_account").get(id=tenant_id)))


def update_policies(actor: Actor, request: messages.UpdatePoliciesRequest) -> Empty:
    document = _document(request.policies)
    policies.replace_policies(_enter(actor, request.tenant_id), document, revision=request.revision)
    return Empty()


def describe_policies(actor: Actor, request: messages.DescribePoliciesRequest) -> messages.DescribePoliciesResponse:
    (tenant_id,) = found(next(iter(fetch_prepared(_TENANT_OF_TOKEN, [actor.id])), None))
    document, revision = policies.policies_of(enter(actor, tenant_id))
    return json_format.ParseDict(
        {"policies": list(document.entries)}, messages.DescribePoliciesResponse(revision=revision)
    )


def issue_tenant_token(actor: Actor, request: messages.IssueTenantTokenRequest) -> messages.IssueTenantTokenResponse:
    holder = _text("actorId", request.actor_id, longest=MAX_NAME_LENGTH)
    if request.duration_secs > tokens.MAX_SECONDS:
        raise bad_field("durationSecs", f"it is at most {tokens.MAX_SECONDS}, a day")
    token = tokens.create_tenant_token(_enter(actor, request.tenant_id), holder=holder, seconds=request.duration_secs)
    return messages.IssueTenantTokenResponse(bearer_token=token.secret)


def create_tenant(actor: Actor, request: messages.CreateTenantRequest) -> messages.TenantResponse:
    return _tenant_response(external_accounts.create_customer(actor, _particulars(request)))


def ensure_tenant(actor: Actor, request: messages.EnsureTenantForExternalAccountRequest) -> messages.TenantResponse:
    _text("externalAccountId", request.external_account_id, required=True)
    if request.enrolled_groups:
        raise bad_field("enrolledGroups", "the hub has no groups of tenants")
    return _tenant_response(external_accounts.ensure_customer(actor, _particulars(request)))


def update_tenant(actor: Actor, request: messages.UpdateTenantRequest) -> messages.TenantResponse:
    access = _enter(actor, request.tenant_id)
    external_accounts.update_customer(access, _particulars(request))
    return _tenant_response(access.tenant_id)


def list_tenants(actor: Actor, request: messages.ListTenantsRequest) -> messages.ListTenantsResponse:
    benches = external_accounts.customers(actor, _text("externalAccountId", request.external_account_id))
    query = PageQuery(cursor=request.cursor, limit=min(request.limit or DEFAULT_LIMIT, MAX_LIMIT))
    listed = page(benches, query, _tenant)
    return messages.ListTenantsResponse(tenants=listed["data"], cursor=listed["nextCursor"])


def suspend_tenant(actor: Actor, request: messages.TenantReference) -> Empty:
    policies.set_suspended(_enter(actor, request.tenant_id), True)
    return Empty()


def resume_tenant(actor: Actor, request: messages.TenantReference) -> Empty:
    policies.set_suspended(_enter(actor, request.tenant_id), False)
    return Empty()


def remove_tenant(actor: Actor, request: messages.TenantReference) -> Empty:
    delete_bench(_enter(actor, request.tenant_id))
    return Empty()


class Method(NamedTuple):
    name: str
    request: type[Message]
    response: type[Message]
    perform: Callable[[Actor, Any], Message]
    token: ActorKind

    @property
    def path(self) -> str:
        return f"/{SERVICE}/{self.name}"

    def caller(self, authorization: str) -> Actor:
        actor = identify(bearer_credential(authorization))
        if actor.kind != self.token:
            raise Forbidden("wrong_token", f"This method takes a {self.token} token.")
        return actor


def _method(name: str, perform: Callable[[Actor, Any], Message], token: ActorKind = ActorKind.PARTNER) -> Method:
    described = _DESCRIBED.methods_by_name[name]
    return Method(name, GetMessageClass(described.input_type), GetMessageClass(described.output_type), perform, token)


METHODS = {
    method.name: method
    for method in (
        _method("UpdatePolicies", update_policies),
        _method("DescribePolicies", describe_policies, ActorKind.TENANT),
        _method("IssueTenantToken", issue_tenant_token),
        _method("CreateTenant", create_tenant),
        _method("EnsureTenantForExternalAccount", ensure_tenant),
        _method("UpdateTenant", update_tenant),
        _method("ListTenants", list_tenants),
        _method("SuspendTenant", suspend_tenant),
        _method("ResumeTenant", resume_tenant),
        _method("RemoveTenant", remove_tenant),
    )
}
