"""The pages where an operator changes one bench's policies, and where its members see their history."""

from datetime import datetime
from typing import Any, NamedTuple

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.html import format_html, format_html_join

from accesspolicy.usage.actions import plans, policies
from accesspolicy.usage.actions.assignments import plan_of
from accesspolicy.usage.admin.forms import LimitsForm
from accesspolicy.usage.document import Change, Document
from accesspolicy.usage.engine.limits import label, plain
from accesspolicy.usage.models import Plan, Revision
from accesspolicy.usage.presenters import author_of
from tenancy.errors import Conflict, Forbidden, found
from tenancy.sites import Menu, bench_site
from tenancy.sites.lists import Button, ListAdmin, row_link, two_lines
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import exactly, when


def _shown(path: str, value: Any) -> str:
    return exactly(datetime.fromisoformat(value)) if path == "expiresAt" and value else plain(value)


def in_words(changes: list[Change]) -> str:
    lines = [
        (label(change["setting"]), *(_shown(change["setting"], value) for value in (change["before"], change["after"])))
        for change in changes
    ]
    return format_html_join("", "<div>{}: {} → <strong>{}</strong></div>", lines) or "No change"


class OperatorsPage(FormPage):
    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not self.visible(self.request):
            raise Forbidden("operator_required", "Only the hub's operator can change a bench's limits. Ask them.")
        return super().dispatch(request, *args, **kwargs)

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.actor.operator


class BenchLimitsForm(LimitsForm):
    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=1)
    expires_at = forms.DateTimeField(
        label="Expires (UTC)",
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local", "step": 1}, format="%Y-%m-%dT%H:%M:%S"),
        help_text="From then on this bench, and every bench below it, is read-only. Empty it for no expiry.",
    )


class Difference(NamedTuple):
    setting: str
    was: str
    theirs: str
    yours: str
    clash: bool


@bench_site.page
class Limits(OperatorsPage):
    route = "usage/limits/"
    name = "limits"
    menu = Menu("Usage", "speed", 42, tab="Limits")
    title = "Usage"
    intro = "Only operators see this form. Lowering a limit stops growth, and ends nothing that is running."
    template_name = "usage/limits.html"
    form_class = BenchLimitsForm
    # It merges by revision, since its rows come and go.
    edits_initial = False

    def prepare(self) -> None:
        self.present = policies.policies_of(self.access)

    def get_form_kwargs(self) -> dict[str, Any]:
        return {**super().get_form_kwargs(), **self.starting_from(self.present.document)}

    def starting_from(self, document: Document) -> dict[str, Any]:
        return {"document": document, "initial": {"revision": self.present.revision, "expires_at": document.expires_at}}

    def perform(self, document: Document, revision: int, expires_at: datetime | None) -> HttpResponse:
        base = policies.document_at(self.access, revision)
        # The field shows whole seconds, which is no change to a finer time.
        if base.expires_at and expires_at == base.expires_at.replace(microsecond=0):
            expires_at = base.expires_at
        mine = base.with_usage(document.usage).with_entitlements(document.entitlements).with_expiry(expires_at)
        try:
            saved = policies.replace_policies(self.access, mine, revision=revision)
        except Conflict as conflict:
            if conflict.code != "stale_revision":
                raise
            return self.show_conflict(base, mine, revision)
        return self.done(f"Saved as revision {saved.revision}.", bench_site.url("usage"))

    def show_conflict(self, base: Document, mine: Document, revision: int) -> HttpResponse:
        """Saves nothing. The form comes back with both sets of changes, ready to save over the new revision."""
        self.prepare()
        was, theirs, yours = base.flat(), self.present.document.flat(), mine.flat()
        both = mine.rebased(base, self.present.document)
        merged, differences = both.flat(), []
        for path in was | theirs | yours:
            old, new, own = was.get(path), theirs.get(path), yours.get(path)
            if new != old or own != old:
                sides = ["" if value == old else _shown(path, value) for value in (new, own)]
                clash = old != new != own != old and merged.get(path) == own
                differences.append(Difference(label(path), _shown(path, old), sides[0], sides[1], clash))
        context = self.get_context_data(
            form=BenchLimitsForm(**self.starting_from(both)),
            differences=differences,
            since=policies.history_of(self.access).filter(number__gt=revision).order_by("-number").first(),
        )
        return self.render_to_response(context, status=409)


class PlanChoiceForm(forms.Form):
    name = forms.ChoiceField(label="Plan", widget=forms.RadioSelect)
    drop_overrides = forms.BooleanField(label="If it is on that plan already, drop its overrides", required=False)


@bench_site.page
class ApplyPlan(OperatorsPage):
    route = "usage/plan/"
    name = "apply_plan"
    title = "Apply a plan"
    intro = (
        "Another plan replaces this bench's limits, overrides and expiry. The plan that it is on already keeps its "
        "overrides and expiry. Either is one revision that you can roll back."
    )
    template_name = "usage/apply_plan.html"
    form_class = PlanChoiceForm
    submit = "Apply plan"

    def prepare(self) -> None:
        self.on_plan = plan_of(self.access)
        self.choices = [(plan.name, self.described(plan)) for plan in plans.plans(self.actor).order_by("name")]

    def described(self, plan: Plan) -> str:
        if self.on_plan and self.on_plan.plan == plan:
            return f"{plan}, which it is on now"
        return f"{plan}, with a {plan.trial_days}-day trial" if plan.trial_days else plan.name

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["name"].choices = self.choices
        return form

    def perform(self, name: str, drop_overrides: bool) -> HttpResponse:
        plans.apply_plan(self.access, name, keep_overrides=not drop_overrides)
        return self.done(f"{self.access.tenant_name} is on {name}.")


@bench_site.page
class Suspend(OperatorsPage):
    route = "usage/suspend/"
    name = "suspend"
    intro = "Leases, renewals and metered use stop, here and in every bench below. People can still sign in and work."
    submit = "Suspend"
    dangerous = True

    def prepare(self) -> None:
        self.title = f"Suspend {self.access.tenant_name}?"

    def perform(self) -> HttpResponse:
        policies.set_suspended(self.access, True)
        return self.done(f"Suspended {self.access.tenant_name}.")


@bench_site.page
class Resume(OperatorsPage):
    route = "usage/resume/"
    name = "resume"
    intro = "Leases, renewals and metered use can start again, unless a bench above is suspended too."
    submit = "Resume"

    def prepare(self) -> None:
        self.title = f"Resume {self.access.tenant_name}?"

    def perform(self) -> HttpResponse:
        policies.set_suspended(self.access, False)
        return self.done(f"Resumed {self.access.tenant_name}.")


@admin.register(Revision, site=bench_site)
class History(ListAdmin):
    route = "usage/history/"
    menu = Menu("Usage", "speed", 43, tab="History")
    title = "Usage"
    empty = "Nobody has set a limit here yet."
    ordering = ("-number",)

    def rows(self, request: SiteRequest) -> QuerySet[Revision]:
        return policies.history_of(request.access)

    def buttons(self, request: SiteRequest) -> list[Button]:
        limited = request.actor.operator and policies.policies_of(request.access).document.flat()
        return [Button("Roll back to revision 1: no limits", "1/")] if limited else []

    def get_list_display(self, request: SiteRequest) -> list[Any]:
        present = policies.policies_of(request.access).revision

        def revision(row: Revision) -> str:
            return two_lines(f"Revision {row.number}", row.note)

        def change(row: Revision) -> str:
            return format_html("<div>{}</div>", in_words(row.changes))

        def by(row: Revision) -> str:
            return author_of(request.access, row)

        def saved(row: Revision) -> str:
            return when(row.created_at)

        def actions(row: Revision) -> str:
            return row_link("Roll back to this", f"{row.number}/") if row.number != present else ""

        return [revision, change, by, saved, *[actions] * request.actor.operator]


class RollbackForm(forms.Form):
    revision = forms.IntegerField(widget=forms.HiddenInput, min_value=1)


@bench_site.page
class Rollback(OperatorsPage):
    route = "usage/history/<int:number>/"
    name = "rollback"
    intro = "This saves that list again, its expiry and plan included, as a new revision."
    template_name = "usage/rollback.html"
    form_class = RollbackForm
    submit = "Roll back"

    def prepare(self) -> None:
        self.number = self.kwargs["number"]
        if self.number != 1:
            found(policies.history_of(self.access).filter(number=self.number).first())
        present = policies.policies_of(self.access)
        self.title, self.initial = f"Roll back to revision {self.number}?", {"revision": present.revision}
        self.effect = in_words(policies.document_at(self.access, self.number).changes_from(present.document))

    def perform(self, revision: int) -> HttpResponse:
        try:
            saved = policies.roll_back(self.access, self.number, revision=revision)
        except Conflict as conflict:
            if conflict.code != "stale_revision":
                raise
            self.prepare()
            notice = "Nothing was rolled back: someone has just changed the limits. This is what it would do now."
            messages.error(self.request, notice)
            return self.render_to_response(self.get_context_data(form=RollbackForm(initial=self.initial)), status=409)
        return self.done(f"Rolled back, as revision {saved.revision}.")
