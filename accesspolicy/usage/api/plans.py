from typing_extensions import TypedDict

from accesspolicy.usage.actions import plans
from accesspolicy.usage.actions.assignments import plan_of
from accesspolicy.usage.api.policies import Nothing
from accesspolicy.usage.document import Document, PolicyEntries
from accesspolicy.usage.presenters import (
    PlanData,
    PoliciesData,
    TenantPlanData,
    plan_data,
    policies_data,
    tenant_plan_data,
)
from accesspolicy.usage.schema import PlainSettings
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import HubView, TenantView, endpoint


class PlanContents(PlainSettings):
    policies: PolicyEntries | None = None
    trial_days: int | None = None

    def listed(self) -> Document | None:
        return None if self.policies is None else Document.parse(self.policies)


class NewPlan(PlanContents):
    name: str
    default: bool = False


class PlanChanges(PlanContents):
    name: str | None = None
    default: bool | None = None


class PlanChoice(Body):
    name: str
    overrides: PlainSettings | None = None
    keep_overrides: bool = True


class RolloutData(TypedDict):
    benches: int


class Plans(HubView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[PlanData]:
        """List the plans."""
        return page(plans.plans(self.actor), query, plan_data)

    @endpoint(status=201)
    def post(self, body: NewPlan) -> PlanData:
        """Make a plan, from `usage` and `entitlements` or from a list of `policies`."""
        document = plans.restated(Document(), body.listed(), body.given())
        return plan_data(
            plans.create_plan(
                self.actor, name=body.name, document=document, trial_days=body.trial_days, default=body.default
            )
        )


class OnePlan(HubView):
    @endpoint()
    def get(self, name: str) -> PlanData:
        """Read a plan."""
        return plan_data(plans.plan_named(self.actor, name))

    @endpoint()
    def patch(self, name: str, body: PlanChanges) -> PlanData:
        """Change a plan, which changes no bench.

        `usage`, `entitlements` and `policies` are each replaced whole. A null `trialDays` removes the trial.
        """
        changes: plans.PlanChanges = {}
        if body.name is not None:
            changes["name"] = body.name
        if "trial_days" in body.model_fields_set:
            changes["trial_days"] = body.trial_days
        if body.default is not None:
            changes["default"] = body.default
        return plan_data(plans.edit_plan(self.actor, name, body.listed(), body.given(), **changes))

    @endpoint()
    def delete(self, name: str) -> None:
        """Delete a plan. Benches keep the policies that it gave them."""
        plans.delete_plan(self.actor, name)


class PlanRollout(HubView):
    @endpoint(status=202)
    def post(self, name: str, body: Nothing) -> RolloutData:
        """Have the worker apply a plan again to the benches that are on it. They keep their overrides and expiry."""
        return {"benches": plans.roll_out(self.actor, name)}


class TenantPlan(TenantView):
    admits_tenant_tokens = True

    @endpoint()
    def get(self) -> TenantPlanData:
        """Read which plan a bench is on, and where its policies depart from it."""
        return tenant_plan_data(plan_of(self.access))

    @endpoint()
    def post(self, body: PlanChoice) -> PoliciesData:
        """Put a bench on a plan, with `overrides` as merge patches of it.

        Another plan replaces its policies and expiry. The plan that it has already keeps its expiry and, unless
        `keepOverrides` is false, whatever was set since, so the request is safe to repeat.
        """
        overrides = body.overrides.given() if body.overrides else None
        return policies_data(plans.apply_plan(self.access, body.name, overrides, keep_overrides=body.keep_overrides))
