"""The methods of the tenant service."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from accesspolicy.actions import external_accounts
from accesspolicy.actions.restructuring import delete_bench
from accesspolicy.usage.actions import policies, tokens
from accesspolicy.usage.document import Document, PolicyEntries
from accesspolicy.usage.models import MAX_KEY_LENGTH, ExternalAccount
from accesspolicy.usage.presenters import policies_data
from accesspolicy.usage.protojson import Count, Message, timestamp
from tenancy.authz.actors import Actor
from tenancy.authz.gate import enter
from tenancy.errors import Forbidden
from tenancy.models import Tenant, Token
from tenancy.rest.paging import DEFAULT_LIMIT, MAX_LIMIT, PageQuery, page
from tenancy.text.cleaning import MAX_NAME_LENGTH

SERVICE = "namespace.cloud.iam.v1beta.TenantService"
MAX_LABELS = 64

Answer = Mapping[str, Any]
Text = Annotated[str, Field(max_length=MAX_KEY_LENGTH)]
RequiredText = Annotated[Text, Field(min_length=1)]


class OfTenant(Message):
    tenant_id: RequiredText


class PolicyUpdate(OfTenant):
    # proto3 leaves an empty list out.
    policies: PolicyEntries = []
    revision: Count = 0


class TokenRequest(OfTenant):
    actor_id: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] = ""
    duration_secs: Annotated[Count, Field(le=tokens.MAX_SECONDS)] = 0


class Label(Message):
    name: RequiredText
    value: Text = ""


class NewTenant(Message):
    visible_name: str = ""
    external_account_id: Text = ""
    policies: PolicyEntries = []
    labels: Annotated[list[Label], Field(max_length=MAX_LABELS)] = []

    def particulars(self) -> external_accounts.Particulars:
        document = Document.parse(self.policies) if self.policies else None
        labels = [label.model_dump() for label in self.labels]
        return external_accounts.Particulars(self.visible_name, self.external_account_id, labels, document)


class EnsuredTenant(NewTenant):
    external_account_id: RequiredText


class TenantUpdate(NewTenant, OfTenant):
    pass


class Listing(Message):
    limit: Count = 0
    cursor: str = ""
    external_account_id: Text = ""


def _tenant_data(bench: Tenant) -> Answer:
    account = getattr(bench, "external_account", None) or ExternalAccount()
    return {
        "id": bench.id,
        "visibleName": bench.name,
        "externalAccountId": account.external_id or "",
        "labels": account.labels,
        "createdAt": timestamp(bench.created_at),
    }


def _tenant_answer(tenant_id: str) -> Answer:
    return {"tenant": _tenant_data(Tenant.objects.select_related("external_account").get(id=tenant_id))}


def update_policies(actor: Actor, request: PolicyUpdate) -> Answer:
    document = Document.parse(request.policies)
    policies.replace_policies(enter(actor, request.tenant_id), document, revision=request.revision)
    return {}


def describe_policies(actor: Actor, request: Message) -> Answer:
    tenant_id = Token.objects.filter(id=actor.id).values_list("tenant_id", flat=True).first()
    return policies_data(policies.policies_of(enter(actor, tenant_id or "")))


def issue_tenant_token(actor: Actor, request: TokenRequest) -> Answer:
    access = enter(actor, request.tenant_id)
    token = tokens.create_tenant_token(access, holder=request.actor_id, seconds=request.duration_secs)
    return {"bearerToken": token.secret}


def create_tenant(actor: Actor, request: NewTenant) -> Answer:
    return _tenant_answer(external_accounts.create_customer(actor, request.particulars()))


def ensure_tenant(actor: Actor, request: EnsuredTenant) -> Answer:
    return _tenant_answer(external_accounts.ensure_customer(actor, request.particulars()))


def update_tenant(actor: Actor, request: TenantUpdate) -> Answer:
    access = enter(actor, request.tenant_id)
    external_accounts.update_customer(access, request.particulars())
    return _tenant_answer(access.tenant_id)


def list_tenants(actor: Actor, request: Listing) -> Answer:
    query = PageQuery(cursor=request.cursor, limit=min(request.limit or DEFAULT_LIMIT, MAX_LIMIT))
    listed = page(external_accounts.customers(actor, request.external_account_id), query, _tenant_data)
    return {"tenants": listed["data"], "cursor": listed["nextCursor"] or ""}


def suspend_tenant(actor: Actor, request: OfTenant) -> Answer:
    policies.set_suspended(enter(actor, request.tenant_id), True)
    return {}


def resume_tenant(actor: Actor, request: OfTenant) -> Answer:
    policies.set_suspended(enter(actor, request.tenant_id), False)
    return {}


def remove_tenant(actor: Actor, request: OfTenant) -> Answer:
    delete_bench(enter(actor, request.tenant_id))
    return {}


class Method(NamedTuple):
    perform: Callable[[Actor, Any], Answer]
    request: type[Message]
    token: str = "partner"

    def admit(self, actor: Actor) -> None:
        if actor.kind != self.token:
            raise Forbidden("wrong_token", f"This method takes a {self.token} token.")


METHODS = {
    "UpdatePolicies": Method(update_policies, PolicyUpdate),
    "DescribePolicies": Method(describe_policies, Message, token="tenant"),
    "IssueTenantToken": Method(issue_tenant_token, TokenRequest),
    "CreateTenant": Method(create_tenant, NewTenant),
    "EnsureTenantForExternalAccount": Method(ensure_tenant, EnsuredTenant),
    "UpdateTenant": Method(update_tenant, TenantUpdate),
    "ListTenants": Method(list_tenants, Listing),
    "SuspendTenant": Method(suspend_tenant, OfTenant),
    "ResumeTenant": Method(resume_tenant, OfTenant),
    "RemoveTenant": Method(remove_tenant, OfTenant),
}
