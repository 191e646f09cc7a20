"""Plans: policy lists with a name, to start tenants from."""

import logging
from typing import Any, Unpack

from django.db import transaction
from django.db.models import QuerySet
from typing_extensions import TypedDict

from accesspolicy.usage.actions.assignments import assign
from accesspolicy.usage.actions.policies import Versioned
from accesspolicy.usage.document import Document
from accesspolicy.usage.models import Plan
from accesspolicy.usage.usage_policy import Settings
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import COMMAND_LINE, Actor
from tenancy.authz.gate import enter
from tenancy.cleanup.queue import State, Task
from tenancy.db.locks import lock_hub, lock_tenants
from tenancy.errors import Conflict, Invalid, Refusal, found
from tenancy.models.tenant import Tenant, TenantQuerySet
from tenancy.text.cleaning import MAX_SLUG_LENGTH, clean_slug

logger = logging.getLogger(__name__)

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


def restated(stored: Document, policies: Document | None, settings: Settings) -> Document:
    """A plan's list after a request, which may send back unchanged whichever form of it the sender did not edit."""
    document = policies or stored
    for name, value in settings.items():
        own = document.with_settings({name: value})
        was, listed, plain = (each.settings[name] for each in (stored, document, own))
        if was != listed != plain != was:
            raise Invalid("invalid", f"{name} and policies disagree. Send only one of them.", field=name)
        if plain != was:
            document = own
    return document


@transaction.atomic
def edit_plan(
    actor: Actor, plan_name: str, policies: Document | None, settings: Settings, **changes: Unpack[PlanChanges]
) -> Plan:
    """Replaces its list, or only the `usage` or `entitlements` in it."""
    actor.require_operator()
    lock_hub()
    changes["document"] = restated(Document(plan_named(actor, plan_name).entries), policies, settings)
    return update_plan(actor, plan_name, **changes)


@transaction.atomic
def delete_plan(actor: Actor, name: str) -> None:
    actor.require_operator()
    lock_hub()
    plan = plan_named(actor, name)
    audit.record(actor, "plan.deleted", plan, before=_facts(plan))
    plan.delete()


def apply_plan(
    access: Access, name: str, overrides: Settings | None = None, *, keep_overrides: bool = True
) -> Versioned:
    plan = plans(access.actor).filter(name=name).first()
    if plan is None:
        raise Invalid("unknown_plan", f"There is no plan named “{name}”.", field="name")
    Document(plan.entries).require_right_types(f"The plan {name}", "name")
    return assign(access, plan, f"Plan {name}", overrides, keep_overrides=keep_overrides)


def apply_default_plan(bench_id: str) -> None:
    """For a bench that a person has just made in the landing zone."""
    if plan := Plan.objects.filter(default=True).first():
        assign(enter(COMMAND_LINE, bench_id), plan, f"Default plan {plan}")


def on_plan(benches: TenantQuerySet, name: str) -> TenantQuerySet:
    return benches.filter(usage_policy__assignment__plan__name=name)


def benches_on(plan_id: int) -> TenantQuerySet:
    return Tenant.objects.filter(usage_policy__assignment__plan=plan_id)


@transaction.atomic
def roll_out(actor: Actor, name: str) -> int:
    """Has the worker apply a plan again to each bench that is on it. Returns how many they are."""
    plan = plan_named(actor, name)
    Document(plan.entries).require_right_types(f"The plan {name}", "name")
    if count := benches_on(plan.pk).count():
        ROLL_OUT_PLAN.queue(f"plan {plan.pk}", {"planId": plan.pk, "after": ""})
        audit.record(actor, "plan.rolled_out", plan, after={"benches": count})
    return count


def _roll_out_to_next(state: State) -> State | None:
    """One bench a step, since a transaction may hold the limits' locks of only one."""
    plan = Plan.objects.filter(pk=state["planId"]).first()
    waiting = benches_on(state["planId"]).filter(id__gt=state["after"])
    bench_id = waiting.order_by("id").values_list("id", flat=True).first()
    if plan is None or bench_id is None:
        return None
    lock_tenants(bench_id)
    # Meanwhile it may have been deleted, or given another plan.
    if waiting.filter(id=bench_id).exists():
        try:
            assign(enter(COMMAND_LINE, bench_id), plan, f"Plan {plan}, as edited")
        except Refusal as refusal:
            logger.warning("The plan %s was not applied to %s: %s", plan, bench_id, refusal.detail)
    return {**state, "after": bench_id}


ROLL_OUT_PLAN = Task("roll_out_plan", _roll_out_to_next)
