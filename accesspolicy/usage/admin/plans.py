from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils.html import format_html

from accesspolicy.usage.actions import plans
from accesspolicy.usage.admin.forms import LimitsForm
from accesspolicy.usage.document import Document
from accesspolicy.usage.engine.limits import label, plain
from accesspolicy.usage.models import Plan
from tenancy.branding.phrases import reworded
from tenancy.sites import Menu, operator_site
from tenancy.sites.consequences import Consequence
from tenancy.sites.lists import Button, ListAdmin, row_link
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest
from tenancy.sites.stale import clash_notice
from tenancy.sites.tags import badge


@admin.register(Plan, site=operator_site)
class Plans(ListAdmin):
    route = "plans/"
    menu = Menu("Plans", "sell", 35)
    title = "Plans"
    intro = "Limits with a name. Apply one from a bench's Usage page. An edit reaches benches only if you say so."
    empty = "No plans yet. Make one for each tier that you sell."
    ordering = ("name",)
    list_display = ["plan", "limits", "trial", "benches", "actions_"]

    def rows(self, request: SiteRequest) -> QuerySet[Plan]:
        return plans.plans(request.actor)

    def buttons(self, request: SiteRequest) -> list[Button]:
        return [Button("New plan", "new/", primary=True)]

    def plan(self, plan: Plan) -> str:
        return format_html("<strong>{}</strong> {}", plan.name, badge("Default", "indigo") if plan.default else "")

    def limits(self, plan: Plan) -> str:
        settings = Document(plan.entries).flat().items()
        return " · ".join(f"{label(path)}: {plain(value)}" for path, value in settings) or "None"

    def trial(self, plan: Plan) -> str:
        return f"{plan.trial_days} day{'s' * (plan.trial_days != 1)}" if plan.trial_days else "None"

    def benches(self, plan: Plan) -> str:
        count = plans.benches_on(plan.pk).count()
        return row_link(f"{count:,}", f"{operator_site.url('tenants')}?plan={plan}") if count else "None"

    @admin.display(description="Actions")
    def actions_(self, plan: Plan) -> str:
        return format_html("{} · {}", row_link("Edit", f"{plan}/edit/"), row_link("Delete", f"{plan}/delete/"))


class PlanForm(LimitsForm):
    name = forms.CharField(help_text="Lower-case letters, digits and hyphens.")
    trial_days = forms.IntegerField(required=False, help_text="A bench expires this long after it is given the plan.")
    default = forms.BooleanField(label="Give this plan to the benches that people make for themselves", required=False)


class EditPlanForm(PlanForm):
    roll_out = forms.BooleanField(
        label="Also apply it to the benches that are on this plan",
        required=False,
        help_text="Each keeps its overrides and the end of its trial.",
    )
    # What the form held when it was opened, so that a save changes only what its editor did.
    opened_with = forms.JSONField(widget=forms.HiddenInput, required=False)

    def clean_opened_with(self) -> dict[str, Any]:
        values = self.cleaned_data["opened_with"]
        return values if isinstance(values, dict) else self.initial["opened_with"]


@operator_site.page
class NewPlan(FormPage):
    route = "plans/new/"
    name = "new_plan"
    title = "New plan"
    template_name = "usage/limits.html"
    form_class: type[PlanForm] = PlanForm
    submit = "Create plan"
    document = Document()

    def get_form_kwargs(self) -> dict[str, Any]:
        return {**super().get_form_kwargs(), "document": self.document}

    def perform(self, **values: Any) -> HttpResponse:
        return self.done(f"Created {plans.create_plan(self.actor, **values)}.")


@operator_site.page
class EditPlan(NewPlan):
    route = "plans/<name>/edit/"
    name = "edit_plan"
    form_class = EditPlanForm
    submit = "Save"
    # It merges whole documents, since its rows come and go.
    edits_initial = False

    def prepare(self) -> None:
        plan = plans.plan_named(self.actor, self.kwargs["name"])
        self.title, self.document = f"Plan {plan}", Document(plan.entries)
        count = plans.benches_on(plan.pk).count()
        self.intro = reworded(f"Benches on this plan: {count:,}. They keep their limits unless you apply it to them.")
        own = {"name": plan.name, "trial_days": plan.trial_days, "default": plan.default}
        limits = {"usage": self.document.usage, "entitlements": self.document.entitlements}
        self.initial = {**own, "opened_with": own | limits}

    def perform(self, **values: Any) -> HttpResponse:
        opened_with, roll_out = values.pop("opened_with"), values.pop("roll_out")
        base = Document().with_usage(opened_with.get("usage")).with_entitlements(opened_with.get("entitlements"))
        changes: Any = {key: value for key, value in values.items() if value != opened_with.get(key)}
        merged = changes["document"].rebased(base, self.document)
        was, theirs, mine = base.flat(), self.document.flat(), changes["document"].flat()
        clashes = {
            label(path): theirs.get(path)
            for path in was | theirs
            if was.get(path) != theirs.get(path) != mine.get(path) != was.get(path)
            and merged.flat().get(path) == mine.get(path)
        } | {
            self.submitted[key].label: self.initial[key]
            for key in changes.keys() & self.initial.keys()
            if opened_with.get(key) != self.initial[key] != changes[key]
        }
        if clashes:
            return self.show_clashes(clashes, merged, changes | {"roll_out": roll_out})
        with transaction.atomic():
            plan = plans.merge_into_plan(self.actor, self.kwargs["name"], base, **changes)
            count = plans.roll_out(self.actor, plan.name) if roll_out else 0
        return self.done(f"Saved {plan}. Its benches are getting it now, one by one." if count else f"Saved {plan}.")

    def show_clashes(self, clashes: dict[str, Any], merged: Document, changes: dict[str, Any]) -> HttpResponse:
        """Saves nothing. The form comes back with both sets of changes, ready to save over the present plan."""
        for setting, theirs in clashes.items():
            messages.error(self.request, f"{setting}: {clash_notice(f'“{plain(theirs)}”')}")
        form = EditPlanForm(document=merged, initial=self.initial | changes)
        return self.render_to_response(self.get_context_data(form=form), status=409)


@operator_site.page
class DeletePlan(FormPage):
    route = "plans/<name>/delete/"
    name = "delete_plan"
    intro = "Benches on this plan keep their limits, and are then on no plan."
    submit = "Delete plan"
    dangerous = True

    def prepare(self) -> None:
        self.plan = plans.plan_named(self.actor, self.kwargs["name"])
        self.title = f"Delete {self.plan}?"

    def consequences(self, **values: Any) -> list[Consequence]:
        text = (
            "This is the default plan. Until you choose another, the benches that people make for themselves "
            "start with none of its limits, and with no end to their trial."
        )
        return [Consequence(text)] if self.plan.default else []

    def perform(self) -> HttpResponse:
        plans.delete_plan(self.actor, self.kwargs["name"])
        return self.done(f"Deleted {self.kwargs['name']}.")
