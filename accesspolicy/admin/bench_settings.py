from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpResponse

from accesspolicy.actions.external_accounts import set_external_id
from accesspolicy.actions.members import remove_member
from accesspolicy.actions.removal import last_owners_among, rows_of
from accesspolicy.actions.restructuring import (
    could_move_back,
    delete_bench,
    may_move_under,
    move_bench,
    require_deletable,
    require_movable,
)
from accesspolicy.admin import foresight
from accesspolicy.admin.losses import KEEP_TOKENS, in_words
from accesspolicy.usage.presenters import customer_data
from tenancy import directory
from tenancy.actions.tenants import set_icon, update_tenant
from tenancy.db import tree
from tenancy.errors import Invalid, Refusal
from tenancy.models import Status, Tenant
from tenancy.models.tenant import TenantQuerySet
from tenancy.sites import Menu, bench_site
from tenancy.sites.benches import BenchPicker
from tenancy.sites.consequences import Consequence
from tenancy.sites.pages import FormPage, OwnersPage
from tenancy.sites.site import SiteRequest
from tenancy.text.icons import PALETTE, icon_for


class Swatches(forms.RadioSelect):
    option_template_name = "tenancy/swatch.html"


class GeneralForm(forms.Form):
    name = forms.CharField()
    slug = forms.CharField(help_text="Part of this bench's address. Changing it breaks saved links.")
    monogram = forms.CharField(required=False, help_text="One or two characters. Leave it empty to use the initials.")
    color = forms.ChoiceField(
        label="Colour", choices=[(color, color.title()) for color in PALETTE], widget=Swatches({"class": "wb-swatches"})
    )


@bench_site.page
class General(FormPage):
    route = "settings/"
    name = "settings"
    menu = Menu("General", "settings", 100, section="Settings")
    title = "General"
    shows = "settings"
    template_name = "bench/general.html"
    form_class = GeneralForm

    def prepare(self) -> None:
        self.read_only = not self.access.can_change("settings")

    def get_initial(self) -> dict[str, Any]:
        tenant = self.access.tenant
        return {"name": tenant.name, "slug": tenant.slug, "monogram": tenant.monogram, "color": tenant.icon["color"]}

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        default = icon_for(self.access.tenant_id, self.access.tenant_name)
        form.fields["monogram"].widget.attrs["placeholder"] = default["monogram"]
        return form

    @transaction.atomic
    def perform(self, name: str, slug: str, monogram: str, color: str) -> HttpResponse:
        tenant = update_tenant(self.access, **self.only_changed(name=name, slug=slug))
        if self.only_changed(monogram=monogram, color=color):
            set_icon(self.access, monogram=monogram or None, color=color)
        return self.done("Saved.", f"{tenant.get_absolute_url()}{self.route}")


@bench_site.page
class Leave(FormPage):
    route = "settings/leave/"
    name = "leave"
    intro = "You will need a new invite to come back."
    submit = "Leave"
    dangerous = True

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.access.principal_id is not None

    def prepare(self) -> None:
        self.title = f"Leave {self.access.tenant_name}?"
        self.member = directory.member(self.access, self.access.principal_id or "")

    def consequences(self, **values: Any) -> list[Consequence]:
        if last_owners_among(rows_of([self.member])).exists():
            return [Consequence("You are its only owner, so you cannot leave until someone else is one too.")]
        return in_words(self.access, self.member, foresight.on_leaving(self.member))

    def perform(self) -> HttpResponse:
        remove_member(self.access, self.member.id, keep_agent_tokens=self.chose(KEEP_TOKENS))
        return self.done(f"You left {self.access.tenant_name}.", "/account/")


class ExternalIdForm(forms.Form):
    external_account_id = forms.CharField(label="External account id", required=False)


@bench_site.page
class ExternalId(FormPage):
    route = "usage/account/"
    name = "external_account"
    title = "External account"
    intro = "What your billing system knows this bench by. No two benches share one."
    form_class = ExternalIdForm

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.actor.operator

    def get_initial(self) -> dict[str, Any]:
        return {"external_account_id": customer_data(self.actor, self.access.tenant)["externalAccountId"] or ""}

    def perform(self, external_account_id: str) -> HttpResponse:
        if self.only_changed(external_account_id=external_account_id):
            set_external_id(self.access, external_account_id or None)
        return self.done("Saved.")


class MoveForm(forms.Form):
    parent_id = forms.CharField(label="New parent", error_messages={"required": "Choose a bench to move under."})


@bench_site.page
class Move(OwnersPage, BenchPicker):
    route = "settings/move/"
    name = "move"
    intro = "Everything under it moves too. Members stay as they are; what it inherits changes at once."
    form_class = MoveForm
    picked_field = "parent_id"
    nothing_to_pick = "There is no other bench under which you may put this one."
    submit = "Move"

    def prepare(self) -> None:
        try:
            require_movable(self.access)
        except Refusal as refusal:
            self.nothing_to_pick = refusal.detail
        self.closes_on_expiry = not self.actor.operator
        self.title = f"Move {self.access.tenant_name}"

    def candidates(self) -> TenantQuerySet:
        # The root may be open to someone who is not a member of it.
        benches = super().candidates() | Tenant.objects.filter(parent=None)
        return benches.exclude(id__in=tree.subtree_ids(self.access.tenant_id))

    def offers(self, bench: Tenant) -> bool:
        return may_move_under(self.access, bench.id)

    def consequences(self, parent_id: str = "", **values: Any) -> list[Consequence]:
        if not parent_id or not may_move_under(self.access, parent_id) or could_move_back(self.access, parent_id):
            return []
        return [Consequence("You will not be able to move it back yourself. The hub's operator can.")]

    def perform(self, parent_id: str) -> HttpResponse:
        before = self.access.parent_id
        bench = move_bench(self.access, parent=parent_id, confirmed=self.confirmed)
        if bench.parent_id == before:
            raise Invalid("already_there", f"{bench} is under {bench.parent} already.", field="parentId")
        return self.done(f"Moved {bench} under {bench.parent}.")


class DeleteForm(forms.Form):
    slug = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))


@bench_site.page
class Delete(OwnersPage):
    route = "settings/delete/"
    name = "delete"
    form_class = DeleteForm
    submit = "Delete this bench"
    dangerous = True

    def prepare(self) -> None:
        require_deletable(self.access)
        bench = self.access.tenant
        count = bench.memberships.exclude(status=Status.REMOVED).count()
        self.title = f"Delete {bench}?"
        self.intro = (
            f"This deletes its {count:,} membership{'s' * (count != 1)}, and all of its invites, agents, "
            "tokens, grants, credentials and conversations. People keep their accounts. It cannot be undone."
        )

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["slug"].label = f"Type “{self.access.tenant.slug}” to confirm"
        return form

    def perform(self, slug: str) -> HttpResponse:
        if slug != self.access.tenant.slug:
            raise Invalid("slug_mismatch", "That is not this bench's slug.", field="slug")
        delete_bench(self.access)
        return self.done(f"Deleted {self.access.tenant_name}.", "/account/")
