"""Plans: policy lists with a name, to start tenants from."""

from datetime import timedelta
from typing import Any, Unpack

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from typing_extensions import TypedDict

from accesspolicy.usage.actions.policies import Versioned, replace_policies
from accesspolicy.usage.document import Document
from accesspolicy.usage.models import Plan
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import COMMAND_LINE, Actor
from tenancy.authz.gate import enter
from tenancy.db.locks import lock_hub
from tenancy.errors import Conflict, Invalid, found
from tenancy.text.cleaning import MAX_SLUG_LENGTH, clean_slug

MAX_TRIAL_DAYS = 3650


class PlanChanges(TypedDict, total=False):
    name: str
    document: Document
    trial_days: int | None
    default: bool


def plans(actor: Actor) -> QuerySet[Plan]:
    actor.require_operator()
    return Plan.objects.all()


def plan_named(actor: Actor, name: str) -> Plan:
    return found(plans(actor).filter(name=name).first())


def _facts(plan: Plan) -> dict[str, Any]:
    return {"name": plan.name, "trialDays": plan.trial_days, "default": plan.default, "policies": list(plan.entries)}


def _free_name(name: str) -> str:
    try:
        clean_slug(name)
    except Invalid:
        rule = f"A plan's name is up to {MAX_SLUG_LENGTH} lower-case letters, digits and hyphens."
        raise Invalid("invalid_name", rule, field="name") from None
    if Plan.objects.filter(name=name).exists():
        raise Conflict("name_taken", f"There is a plan named “{name}” already.", field="name")
    return name


def _save(actor: Actor, plan: Plan, changes: PlanChanges) -> None:
    if "name" in changes and (plan.pk is None or changes["name"] != plan.name):
        plan.name = _free_name(changes["name"])
    if "document" in changes:
        if changes["document"].expires_at:
            raise Invalid("invalid", "A plan has no date of expiry. Give it trial days instead.", field="policies")
        plan.entries = changes["document"].entries
    plan.trial_days = changes.get("trial_days", plan.trial_days)
    if plan.trial_days is not None and not 1 <= plan.trial_days <= MAX_TRIAL_DAYS:
        rule = f"A trial lasts from 1 to {MAX_TRIAL_DAYS:,} days. Leave it empty for none."
        raise Invalid("invalid", rule, field="trialDays")
    plan.default = changes.get("default", plan.default)
    if plan.default and (former := Plan.objects.filter(default=True).exclude(pk=plan.pk).first()):
        update_plan(actor, former.name, default=False)
    plan.save()


@transaction.atomic
def create_plan(actor: Actor, **values: Unpack[PlanChanges]) -> Plan:
    actor.require_operator()
    lock_hub()
    plan = Plan()
    _save(actor, plan, {"name": "", "document": Document(), **values})
    audit.record(actor, "plan.created", plan, after=_facts(plan))
    return plan


@transaction.atomic
def update_plan(actor: Actor, plan_name: str, **changes: Unpack[PlanChanges]) -> Plan:
    """Changes no tenant."""
    actor.require_operator()
    lock_hub()
    plan = plan_named(actor, plan_name)
    before = _facts(plan)
    _save(actor, plan, changes)
    audit.record_change(actor, "plan.updated", plan, before, _facts(plan))
    return plan


@transaction.atomic
def merge_into_plan(actor: Actor, plan_name: str, base: Document, **changes: Unpack[PlanChanges]) -> Plan:
    """For an editor who started from `base`: what someone else has changed since is kept."""
    actor.require_operator()
    lock_hub()
    changes["document"] = changes["document"].rebased(base, Document(plan_named(actor, plan_name).entries))
    return update_plan(actor, plan_name, **changes)


@transaction.atomic
def delete_plan(actor: Actor, name: str) -> None:
    actor.require_operator()
    lock_hub()
    plan = plan_named(actor, name)
    audit.record(actor, "plan.deleted", plan, before=_facts(plan))
    plan.delete()


def apply_plan(access: Access, name: str) -> Versioned:
    """An ordinary revision. It starts the plan's trial or, if the plan has none, clears the expiry."""
    plan = plans(access.actor).filter(name=name).first()
    if plan is None:
        raise Invalid("unknown_plan", f"There is no plan named “{name}”.", field="name")
    Document(plan.entries).require_right_types(f"The plan {name}", "name")
    return _apply(access, plan, "Plan")


def _apply(access: Access, plan: Plan, note: str) -> Versioned:
    ends = timezone.now().replace(microsecond=0) + timedelta(days=plan.trial_days) if plan.trial_days else None
    return replace_policies(access, Document(plan.entries).with_expiry(ends), note=f"{note} {plan.name}")


def apply_default_plan(bench_id: str) -> None:
    """For a bench that a person has just made in the landing zone."""
    if plan := Plan.objects.filter(default=True).first():
        _apply(enter(COMMAND_LINE, bench_id), plan, "Default plan")
