from accesspolicy.usage.actions import plans
from accesspolicy.usage.document import Document, PolicyEntries
from accesspolicy.usage.presenters import PlanData, PoliciesData, plan_data, policies_data
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import HubView, TenantView, endpoint


class NewPlan(Body):
    name: str
    policies: PolicyEntries
    trial_days: int | None = None
    default: bool = False


class PlanChanges(Body):
    name: str | None = None
    policies: PolicyEntries | None = None
    trial_days: int | None = None
    default: bool | None = None


class PlanChoice(Body):
    name: str


class Plans(HubView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[PlanData]:
        """List the plans."""
        return page(plans.plans(self.actor), query, plan_data)

    @endpoint(status=201)
    def post(self, body: NewPlan) -> PlanData:
        """Make a plan."""
        document = Document.parse(body.policies)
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
        """Change a plan, which changes no bench. A null `trialDays` removes the trial."""
        changes: plans.PlanChanges = {}
        if body.name is not None:
            changes["name"] = body.name
        if body.policies is not None:
            changes["document"] = Document.parse(body.policies)
        if "trial_days" in body.model_fields_set:
            changes["trial_days"] = body.trial_days
        if body.default is not None:
            changes["default"] = body.default
        return plan_data(plans.update_plan(self.actor, name, **changes))

    @endpoint()
    def delete(self, name: str) -> None:
        """Delete a plan. Benches keep the policies that it gave them."""
        plans.delete_plan(self.actor, name)


class TenantPlan(TenantView):
    @endpoint()
    def post(self, body: PlanChoice) -> PoliciesData:
        """Replace a bench's policies with a plan's, and start its trial if it has one."""
        return policies_data(plans.apply_plan(self.access, body.name))
