"""The pages behind the three lists, written once and mounted for each kind."""

from typing import Any, ClassVar

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.text import get_text_list

from tenancy.catalog import actions
from tenancy.catalog.admin.forms import CatalogEntryForm, CredentialForm, ProviderForm, RowForm
from tenancy.catalog.admin.lists import row_url
from tenancy.catalog.inheritance import credentials_below_using, from_above, visible_row, visible_rows
from tenancy.catalog.models import CatalogEntry, Credential, Inheritable, Provider
from tenancy.sites import bench_site
from tenancy.sites.consequences import Consequence, counted
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest


class KindPage(FormPage):
    model: ClassVar[type[Inheritable]]
    row_form: ClassVar[type[RowForm]]
    row: Inheritable

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.access.may("manage", cls.model.resource)

    @property
    def noun(self) -> str:
        return str(self.model._meta.verbose_name)

    @property
    def inherited(self) -> bool:
        return self.row.tenant_id != self.access.tenant_id

    @property
    def deletable_when_expired(self) -> bool:
        return self.model is Credential and not from_above(self.model, self.access.tenant_id, self.row.name)

    @property
    def only_hides(self) -> bool:
        """The row holds nothing of its own, so deleting it loses nothing."""
        return not self.row.is_complete and from_above(self.model, self.access.tenant_id, self.row.name) is not None

    def load_row(self) -> None:
        self.row = visible_row(self.access, self.model, self.kwargs["name"], include_disabled=True)


class RowFormPage(KindPage):
    def get_form_class(self) -> type[RowForm]:
        return self.row_form

    def row_values(self) -> dict[str, Any]:
        return {name: getattr(self.row, name) for name in self.row_form.base_fields if name != "secret"}

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form()
        if "provider" in form.fields:
            providers = visible_rows(self.access, Provider) if self.access.can_see(Provider.resource) else []
            names = {provider.name for provider in providers} | {form.initial.get("provider", "")}
            form.fields["provider"].choices = [(name, name or "None") for name in sorted({"", *names})]
        return form


class NewRow(RowFormPage):
    submit = "Add"
    closes_on_expiry = True

    def prepare(self) -> None:
        self.title = f"New {self.noun}"

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form()
        del form.fields["disabled"]
        form.fields[self.model.essential].required = True
        return form

    def perform(self, **values: Any) -> HttpResponse:
        return self.done(f"Added {actions.create_row(self.access, self.model, **values)}.")


class OverrideRow(NewRow):
    submit = "Override here"
    edits_initial = False

    def prepare(self) -> None:
        self.load_row()
        self.title = f"Override {self.row}"
        self.intro = f"This bench gets a {self.noun} of its own, and no longer follows {self.row.tenant.name}'s."

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return super().get(request, *args, **kwargs) if self.inherited else redirect(row_url(self.row, "show"))

    def get_initial(self) -> dict[str, Any]:
        return {**self.row_values(), "expires_at": None}

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form()
        del form.fields["name"]
        return form

    def perform(self, **values: Any) -> HttpResponse:
        return super().perform(name=self.row.name, **values)


class ShowRow(RowFormPage):
    template_name = "catalog/row.html"

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.access.can_see(cls.model.resource)

    def prepare(self) -> None:
        self.load_row()
        self.title = self.row.name
        self.may_manage = self.access.may("manage", self.model.resource)
        self.may_delete = not self.access.expired or self.deletable_when_expired
        self.read_only = self.inherited or not self.access.can_change(self.model.resource)
        self.urls = {page: row_url(self.row, page) for page in ("override", "disable", "delete")}
        if self.inherited:
            self.intro = f"Inherited from {self.row.tenant.name}, where it can be changed."
        elif above := from_above(self.model, self.access.tenant_id, self.row.name):
            self.intro = f"{'Hides' if self.row.disabled else 'Overrides'} the {self.noun} from {above.tenant.name}."

    def get_initial(self) -> dict[str, Any]:
        return self.row_values()

    def get_form(self, form_class: Any = None) -> Any:
        self.form = form = super().get_form()
        for name in ["name", *["secret", "inherit", "disabled"] * self.read_only]:
            form.fields.pop(name, None)
        if self.row.is_complete and (essential := form.fields.get(self.model.essential)):
            if self.model is Credential:
                essential.label, essential.help_text = "New secret", "Leave it empty to keep the stored one."
            else:
                essential.required = True
        return form

    def perform(self, **values: Any) -> HttpResponse:
        changes = {name: values[name] for name in self.form.changed_data}
        row = actions.update_row(self.access, self.model, self.row.name, confirmed=self.confirmed, **changes)
        return self.done(f"Saved {row}.")


class DisableRow(KindPage):
    submit = "Disable here"
    dangerous = True

    def prepare(self) -> None:
        self.load_row()
        self.title = f"Disable {self.row}?"
        self.intro = f"This bench and those under it stop using this {self.noun}. You can undo it."

    def perform(self) -> HttpResponse:
        return self.done(f"Disabled {actions.disable_row(self.access, self.model, self.row.name)}.")


class DeleteRow(KindPage):
    submit = "Delete"
    dangerous = True

    def prepare(self) -> None:
        self.load_row()
        self.title = f"Delete {self.row}?"
        self.closes_on_expiry = not self.deletable_when_expired
        above = from_above(self.model, self.access.tenant_id, self.row.name)
        self.intro = (
            f"This bench goes back to the {self.noun} from {above.tenant.name}."
            if above
            else "It is gone from this bench, and from those that inherit it. This cannot be undone."
        )
        self.outcome = f"Deleted {self.row}."
        if self.only_hides:
            self.title, self.submit, self.dangerous = f"Show {self.row} again?", "Show again", False
            self.outcome = f"{self.row} is shown again."

    def consequences(self, **values: Any) -> list[Consequence]:
        here, name = self.access.tenant_id, self.row.name
        if self.model is not Provider or self.row.disabled or from_above(Provider, here, name):
            return []
        kinds: list[Any] = [model for model in (Credential, CatalogEntry) if self.access.can_see(model.resource)]
        counts = {model._meta: visible_rows(self.access, model).filter(provider=name).count() for model in kinds}
        users = [counted(count, meta.verbose_name, meta.verbose_name_plural) for meta, count in counts.items() if count]
        if self.access.is_owner and self.row.inherit and (below := credentials_below_using(here, name).count()):
            users.append(f"{counted(below, 'credential')} in the benches below")
        text = f"It is in use. This leaves {get_text_list([*users], 'and')} with no provider."
        return [Consequence(text)] if users else []

    def perform(self) -> HttpResponse:
        actions.delete_row(self.access, self.model, self.row.name, confirmed=self.confirmed)
        return self.done(self.outcome)


def _mount(model: type[Inheritable], form: type[RowForm], prefix: str) -> None:
    pages = {"new": NewRow, "show": ShowRow, "override": OverrideRow, "disable": DisableRow, "delete": DeleteRow}
    for verb, page in pages.items():
        route = f"{prefix}/new/" if page is NewRow else f"{prefix}/<name>/{verb}/"
        attributes = {"model": model, "row_form": form, "route": route, "name": f"{verb}_{model._meta.model_name}"}
        bench_site.page(type(page.__name__, (page,), attributes))


_mount(Provider, ProviderForm, "providers")
_mount(Credential, CredentialForm, "credentials")
_mount(CatalogEntry, CatalogEntryForm, "catalog")
