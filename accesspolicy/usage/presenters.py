"""The JSON of policies, plans and leases, for the API, Connect, commands and the export."""

from datetime import datetime
from typing import Any, Literal, NotRequired, cast

from typing_extensions import TypedDict

from accesspolicy.usage.actions.assignments import OnPlan
from accesspolicy.usage.actions.policies import Versioned
from accesspolicy.usage.document import Change, Document, EntryData
from accesspolicy.usage.engine import clock
from accesspolicy.usage.models import Lease, Plan, Revision
from tenancy import directory
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.db.sql import as_array, fetch_prepared
from tenancy.models import Tenant
from tenancy.presenters import TenantData, tenant_data

# Subqueries, so that each is a look-up by key whatever the planner knew when it was prepared.
_BILLED_AS = """
SELECT t.id, (
    SELECT (SELECT (SELECT name FROM usage_plan WHERE id = a.plan_id) FROM usage_assignment a
        WHERE a.id = p.assignment_id)
    FROM usage_policy p WHERE p.tenant_id = t.id
), (SELECT external_id FROM usage_externalaccount WHERE tenant_id = t.id)
FROM tenancy_tenant t WHERE t.id = ANY(%s)"""


class PoliciesData(TypedDict):
    policies: list[EntryData]
    revision: str


class RevisionData(PoliciesData):
    createdAt: datetime
    by: str
    note: str
    changes: list[Change]


class PlanData(TypedDict):
    name: str
    policies: list[EntryData]
    usage: dict[str, Any]
    entitlements: dict[str, Any]
    trialDays: int | None
    default: bool


class OverridesData(TypedDict):
    usage: NotRequired[dict[str, Any]]
    entitlements: NotRequired[dict[str, Any]]


class TenantPlanData(TypedDict):
    name: str | None
    appliedAt: datetime | None
    overrides: OverridesData


class CustomerData(TenantData):
    # Only operators and partners get these two.
    plan: NotRequired[str | None]
    externalAccountId: NotRequired[str | None]


class LeaseData(TypedDict):
    id: str
    state: Literal["held", "ended"]
    kind: str
    platform: str
    cpu: int
    memoryMb: int
    key: str | None
    createdAt: datetime
    expiresAt: datetime


def policies_data(versioned: Versioned) -> PoliciesData:
    return {"policies": list(versioned.document.entries), "revision": str(versioned.revision)}


def author_of(access: Access, revision: Revision) -> str:
    hidden = revision.actor_kind == "user" and not directory.sees_addresses(access)
    return "An operator" if hidden else revision.actor_label


def revision_data(access: Access, revision: Revision) -> RevisionData:
    return {
        "revision": str(revision.number),
        "createdAt": revision.created_at,
        "by": author_of(access, revision),
        "note": revision.note,
        "changes": revision.changes,
        "policies": revision.entries,
    }


def plan_data(plan: Plan) -> PlanData:
    document = Document(plan.entries)
    return {
        "name": plan.name,
        "policies": list(plan.entries),
        "usage": document.usage,
        "entitlements": document.entitlements,
        "trialDays": plan.trial_days,
        "default": plan.default,
    }


def tenant_plan_data(on_plan: OnPlan | None) -> TenantPlanData:
    if on_plan is None:
        return {"name": None, "appliedAt": None, "overrides": {}}
    overrides = cast(OverridesData, on_plan.overrides)
    return {"name": on_plan.plan.name, "appliedAt": on_plan.applied_at, "overrides": overrides}


def customers_data(actor: Actor, benches: list[TenantData]) -> list[CustomerData]:
    customers = cast(list[CustomerData], benches)
    if not actor.operator:
        return customers
    rows = fetch_prepared(_BILLED_AS, [as_array(bench["id"] for bench in benches)])
    known = {bench_id: rest for bench_id, *rest in rows}
    for customer in customers:
        customer["plan"], customer["externalAccountId"] = known.get(customer["id"], (None, None))
    return customers


def customer_data(actor: Actor, bench: Tenant) -> CustomerData:
    return customers_data(actor, [tenant_data(bench)])[0]


def lease_data(lease: Lease) -> LeaseData:
    return {
        "id": lease.id,
        "state": "held" if lease.due is not None and lease.expires > clock.now() else "ended",
        "kind": lease.kind,
        "platform": lease.platform,
        "cpu": lease.cpu,
        "memoryMb": lease.memory_mb,
        "key": lease.key,
        "createdAt": clock.moment(lease.started),
        "expiresAt": clock.moment(lease.expires),
    }
