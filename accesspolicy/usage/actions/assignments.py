"""Which plan a bench is on, and where its own list departs from it."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from accesspolicy.usage.actions.policies import Versioned, assignment_of, enter_as_operator, policies_of, revise
from accesspolicy.usage.document import Document, inside_field
from accesspolicy.usage.merging import merge_patch, patch_between
from accesspolicy.usage.models import Assignment, Plan
from accesspolicy.usage.usage_policy import Settings
from tenancy import audit
from tenancy.authz.access import Access


class OnPlan(NamedTuple):
    plan: Plan
    applied_at: datetime
    # The plan's list as it was applied.
    base: Document
    # Merge patches of `base`, under `usage` and `entitlements`.
    overrides: Settings


def plan_of(access: Access) -> OnPlan | None:
    assignment = assignment_of(access)
    if assignment is None or assignment.plan is None:
        return None
    base = Document(assignment.entries)
    overrides = patch_between(base.settings, policies_of(access).document.settings, assignment.overrides)
    return OnPlan(assignment.plan, assignment.created_at, base, overrides)


def _overridden(document: Document, overrides: Settings) -> Document:
    with inside_field("overrides"):
        return document.with_settings(
            {name: merge_patch(document.settings[name], patch) for name, patch in overrides.items()}
        )


def _trial_end(plan: Plan) -> datetime | None:
    return timezone.now().replace(microsecond=0) + timedelta(days=plan.trial_days) if plan.trial_days else None


@transaction.atomic
def assign(
    access: Access, plan: Plan, note: str, overrides: Settings | None = None, *, keep_overrides: bool = True
) -> Versioned:
    """Another plan replaces the bench's list and expiry. Its own keeps the expiry, and whatever was set since."""
    access = enter_as_operator(access)
    present, former, base = policies_of(access), plan_of(access), Document(plan.entries)
    again = former if former and former.plan == plan else None
    document, kept = base.with_expiry(present.document.expires_at if again else _trial_end(plan)), {}
    if again and keep_overrides:
        document, kept = _overridden(document, again.overrides), again.overrides
        if present.document.foreign != again.base.foreign:
            document = document.with_foreign(present.document.foreign)
    document = _overridden(document, overrides or {})
    overrides = patch_between(base.settings, document.settings, merge_patch(kept, overrides or {}))
    if again and (again.base, again.overrides) == (base, overrides) and not document.changes_from(present.document):
        return present

    assignment = Assignment.objects.create(
        tenant_id=access.tenant_id, plan=plan, entries=base.entries, overrides=overrides
    )
    saved = revise(access, lambda _: document, note=note, assignment=lambda _: assignment)
    before = {"plan": former.plan.name, "overrides": former.overrides} if former else None
    audit.record(
        access, "plan.applied", access.tenant, before=before, after={"plan": plan.name, "overrides": overrides}
    )
    return saved
