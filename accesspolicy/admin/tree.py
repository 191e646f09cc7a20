from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Exists, F, OuterRef
from django.http import HttpResponse

from accesspolicy.actions.creation import create_bench, guarded_parent, may_create_bench
from accesspolicy.usage.actions.plans import on_plan, plans
from accesspolicy.usage.models import ExternalAccount
from tenancy import directory
from tenancy.authz.access import Access
from tenancy.authz.gate import enter
from tenancy.branding.phrases import reworded
from tenancy.errors import found
from tenancy.models import Membership, Status, Tenant
from tenancy.rest.paging import PageQuery, page
from tenancy.sites import Menu, account_site, bench_site, operator_site
from tenancy.sites.benches import listed
from tenancy.sites.pages import FormPage, Page


class TreePage(Page):
    """Draws one level, a page at a time. The browser asks for a branch when it is opened."""

    route = "tenants/"
    name = "tenants"

    @property
    def top(self) -> Access:
        return self.access

    def get_template_names(self) -> list[str]:
        return ["tree/branch.html" if "HX-Request" in self.request.headers else "tree/page.html"]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        top, asked = self.top, self.request.GET
        search = asked.get("q", "").strip()
        operator = self.actor.operator
        plan = asked.get("plan", "") if operator else ""
        nested = top.is_owner_or_admin and not (search or plan)
        if nested:
            benches = directory.children(top, asked.get("under"))
            benches = benches.annotate(has_children=Exists(Tenant.objects.benches().filter(parent=OuterRef("id"))))
        else:
            below = directory.descendants(top)
            benches = directory.matching(below, search)
            if operator and search:
                benches |= below.filter(id__in=ExternalAccount.objects.filter(external_id=search).values("tenant"))
            if plan:
                benches = on_plan(benches, plan)
        if operator:
            benches = benches.annotate(plan=F("usage_policy__assignment__plan__name"))
        branch = page(benches, PageQuery(cursor=asked.get("cursor")), lambda bench: bench)
        shown = [bench.id for bench in branch["data"]]
        suspended = Membership.objects.filter(user_id=self.actor.id, tenant_id__in=shown, status=Status.SUSPENDED)
        return super().get_context_data(
            top=top.tenant,
            branch=branch,
            rows=listed(self.actor, branch["data"], all_places=not nested),
            suspended=set(suspended.values_list("tenant_id", flat=True)),
            search=search,
            plan=plan,
            plans=list(plans(self.actor).order_by("name")) if operator else [],
            openable=set(directory.visible_benches(self.actor).filter(id__in=shown).values_list("id", flat=True)),
            may_create=may_create_bench(self.actor, top.tenant_id),
        )


@bench_site.page
class ChildBenches(TreePage):
    menu = Menu("Child benches", "account_tree", 30)
    title = "Child benches"
    intro = "Teams or customers under this bench. Each has members of its own."


@operator_site.page
class AllTenants(TreePage):
    menu = Menu("Benches", "account_tree", 20)
    title = "Benches"
    intro = "Every bench on this hub. You act as an owner in each, and its audit log shows when you do."

    @cached_property
    def top(self) -> Access:
        return enter(self.actor, found(Tenant.objects.root()).id)


class BenchForm(forms.Form):
    name = forms.CharField()
    slug = forms.CharField(required=False, help_text="Part of its address. Leave it empty to derive one from the name.")


@account_site.page
@operator_site.page
class NewBench(FormPage):
    route = "tenants/new/"
    name = "new_bench"
    title = "New bench"
    intro = "A bench is an organisation or a team. You will be its owner."
    form_class = BenchForm
    submit = "Create bench"
    parent: str | None = None

    def prepare(self) -> None:
        guarded_parent(self.actor, self.parent)

    def perform(self, name: str, slug: str) -> HttpResponse:
        bench = create_bench(self.actor, name=name, slug=slug or None, parent=self.parent)
        return self.done(f"Created {bench}.", bench.get_absolute_url())


@bench_site.page
class NewChildBench(NewBench):
    def prepare(self) -> None:
        self.parent, self.title = self.access.tenant_id, reworded(f"New bench under {self.access.tenant_name}")
        super().prepare()
