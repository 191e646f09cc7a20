"""The JSON of policies, plans and leases, for the API, Connect, commands and the export."""

from datetime import datetime
from typing import Literal

from typing_extensions import TypedDict

from accesspolicy.usage.actions.policies import Versioned
from accesspolicy.usage.document import Change, EntryData
from accesspolicy.usage.engine import clock
from accesspolicy.usage.models import Lease, Plan, Revision
from tenancy import directory
from tenancy.authz.access import Access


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
    trialDays: int | None
    default: bool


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
    return {"name": plan.name, "policies": list(plan.entries), "trialDays": plan.trial_days, "default": plan.default}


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
