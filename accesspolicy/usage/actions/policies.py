"""Reads and writes a tenant's policy list, and suspends and resumes it."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

import orjson
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accesspolicy.usage.document import Document
from accesspolicy.usage.engine.chain import lock_subtree
from accesspolicy.usage.engine.limits import limits_in
from accesspolicy.usage.engine.pools import gather_tallies, recharge, running_under
from accesspolicy.usage.models import Assignment, Policy, Revision, Threshold
from accesspolicy.usage.schema import ENTITLEMENTS, USAGE_POLICY
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.gate import enter_locked
from tenancy.db.sql import fetch_prepared
from tenancy.errors import Conflict, Invalid
from tenancy.models import Tenant

_PRESENT_LIST = "SELECT CAST(entries AS text), revision FROM usage_policy WHERE tenant_id = %s"


class Versioned(NamedTuple):
    document: Document
    revision: int


def policies_of(access: Access) -> Versioned:
    text, revision = next(iter(fetch_prepared(_PRESENT_LIST, [access.tenant_id])), ("[]", 1))
    entries = orjson.loads(text)
    return Versioned(Document(entries) if entries else Document(), revision)


def history_of(access: Access) -> QuerySet[Revision]:
    """From revision 2: the first is the empty list that every tenant starts with."""
    return Revision.objects.filter(tenant_id=access.tenant_id)


def document_at(access: Access, revision: int) -> Document:
    if revision == 1:
        return Document()
    earlier = history_of(access).filter(number=revision).first()
    if earlier is None:
        raise Invalid("unknown_revision", f"{access.tenant_name} has no revision {revision}.", field="toRevision")
    return Document(earlier.entries)


def assignment_of(access: Access) -> Assignment | None:
    policy = Policy.objects.filter(pk=access.tenant_id).select_related("assignment__plan").first()
    return policy.assignment if policy else None


def enter_as_operator(access: Access) -> Access:
    access.actor.require_operator()
    access = enter_locked(access)
    access.actor.require_operator()
    return access


@transaction.atomic
def revise(
    access: Access,
    change: Callable[[Document], Document],
    *,
    revision: int = 0,
    note: str = "",
    assignment: Callable[[Access], Assignment | None] = assignment_of,
) -> Versioned:
    """Saves what `change` makes of the present list. A `revision` other than 0 must be the present one."""
    access = enter_as_operator(access)
    before, present = policies_of(access)
    if revision and revision != present:
        raise Conflict(
            "stale_revision",
            f"The policies are at revision {present}, not {revision}. Read them again, and repeat your change.",
            revision=str(present),
        )
    after = change(before)
    if access.is_root and after.expires_at:
        raise Conflict("root_cannot_expire", "The root cannot expire.", field="expiresAt")

    tenant_id, changes = access.tenant_id, after.changes_from(before)
    own, *above = lock_subtree(tenant_id)
    usage, entitlements = after.value_of(USAGE_POLICY), after.value_of(ENTITLEMENTS)
    stored = {"revision": present + 1, "entries": after.entries, "usage": usage, "entitlements": entitlements}
    assigned = assignment(access)
    _store(tenant_id, **stored, assignment=assigned)
    Tenant.objects.filter(id=tenant_id).update(expires_at=after.expires_at)
    counts_use = limits_in(usage, entitlements).counts_use
    if counts_use != own.limits.counts_use and not any(link.limits.counts_use for link in above):
        # The subtree has become one pool, or has stopped being one.
        recharge(running_under(tenant_id))
        gather_tallies(tenant_id)
    if changes:
        # A limit that has changed has its thresholds announced anew.
        Threshold.objects.filter(tenant_id=tenant_id, name__in=[change["setting"] for change in changes]).delete()

    Revision.objects.create(
        tenant_id=tenant_id,
        number=present + 1,
        entries=after.entries,
        changes=changes,
        actor_kind=access.actor.kind,
        actor_label=access.actor.label,
        note=note,
        assignment=assigned,
    )
    audit.record(
        access,
        "policy.updated",
        access.tenant,
        before={"revision": present} | {change["setting"]: change["before"] for change in changes},
        after={"revision": present + 1} | {change["setting"]: change["after"] for change in changes},
    )
    return Versioned(after, present + 1)


def _store(tenant_id: str, **values: Any) -> None:
    if not Policy.objects.filter(pk=tenant_id).update(**values):
        Policy.objects.create(tenant_id=tenant_id, **values)


def replace_policies(access: Access, document: Document, *, revision: int = 0, note: str = "") -> Versioned:
    return revise(access, lambda _: document, revision=revision, note=note)


def patch_policies(access: Access, *, usage: Any = None, entitlements: Any = None, revision: int = 0) -> Versioned:
    return revise(access, lambda present: present.patched(usage=usage, entitlements=entitlements), revision=revision)


def set_expiry(access: Access, moment: datetime | None, *, revision: int = 0) -> Versioned:
    return revise(access, lambda present: present.with_expiry(moment), revision=revision)


def roll_back(access: Access, to_revision: int, *, revision: int = 0) -> Versioned:
    """Saves an earlier list, its expiry and its plan included, as a new revision."""

    def earlier(present: Document) -> Document:
        return document_at(access, to_revision).require_right_types(f"Revision {to_revision}", "toRevision")

    def assignment_then(access: Access) -> Assignment | None:
        then = history_of(access).filter(number=to_revision).first()
        return then.assignment if then else None

    note = f"Rolled back to revision {to_revision}"
    return revise(access, earlier, revision=revision, note=note, assignment=assignment_then)


@transaction.atomic
def set_suspended(access: Access, suspended: bool) -> None:
    access = enter_as_operator(access)
    if access.is_root and suspended:
        raise Conflict("root_cannot_be_suspended", "The root cannot be suspended.")
    if lock_subtree(access.tenant_id).links[0].suspended != suspended:
        _store(access.tenant_id, suspended_at=timezone.now() if suspended else None)
        audit.record(access, "tenant.suspended" if suspended else "tenant.resumed", access.tenant)
