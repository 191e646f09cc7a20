from contextlib import suppress
from typing import Any

from django import forms
from django.db import transaction
from django.http import HttpResponse
from django.template.loader import render_to_string

from tenancy.actions import branding
from tenancy.branding.current import branded_as
from tenancy.branding.logos import MAX_LOGO_KIB
from tenancy.branding.mail import mail_context
from tenancy.branding.sections import FEATURE_PREFIX, OFF, ON, Section
from tenancy.errors import Invalid
from tenancy.models.branding import BenchWord
from tenancy.sites import Menu, operator_site
from tenancy.sites.fields import Suggesting
from tenancy.sites.pages import FormPage, Page
from tenancy.text.links import absolute

_LOOK = ("name", "color", "bench_word", "support_url", "terms_url", "privacy_url")
_SECTION_LABELS = {Section.CHILDREN: "Child benches", Section.SSO: "Single sign-on", Section.SCIM: "SCIM"}


class EditsForm(forms.Form):
    """Tells what was edited on this copy of the page, so that an old tab undoes nothing that was saved since."""

    def edits(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.changed_data}


class LookForm(EditsForm):
    name = forms.CharField(label="Product name", show_hidden_initial=True)
    color = forms.CharField(
        label="Colour",
        show_hidden_initial=True,
        help_text="In hex, such as #0f766e. Text gets a lighter or darker shade where it would be hard to read.",
    )
    file = forms.FileField(
        label="Logo",
        required=False,
        widget=forms.FileInput({"accept": ".png,.jpg,.jpeg,.svg"}),
        help_text=f"PNG, JPEG or SVG, up to {MAX_LOGO_KIB} KiB. Mail programs show no SVG.",
    )
    remove_logo = forms.BooleanField(label="Remove the logo", required=False)
    bench_word = forms.ChoiceField(
        label="What customers call their organisation",
        choices=BenchWord.choices,
        show_hidden_initial=True,
        widget=forms.Select({"data-verbatim": True}),
    )
    support_url = forms.CharField(label="Support URL or address", required=False, show_hidden_initial=True)
    terms_url = forms.CharField(label="Terms URL", required=False, show_hidden_initial=True)
    privacy_url = forms.CharField(label="Privacy URL", required=False, show_hidden_initial=True)


class EditsPage(FormPage):
    def get_form(self, form_class: Any = None) -> Any:
        self.form = super().get_form(form_class)
        return self.form


@operator_site.page
class Look(EditsPage):
    route = "branding/"
    name = "branding"
    menu = Menu("Branding", "palette", 37, tab="Look")
    title = "Branding"
    intro = "Sign-in pages, the admin and every mail carry these."
    template_name = "branding/page.html"
    form_class = LookForm

    def prepare(self) -> None:
        self.branding = branding.branding_for(self.actor)

    def get_initial(self) -> dict[str, Any]:
        return {name: getattr(self.branding, name) for name in _LOOK}

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        if not self.branding.logo_digest:
            del form.fields["remove_logo"]
        return form

    @transaction.atomic
    def perform(self, **data: Any) -> HttpResponse:
        edits = self.form.edits()
        file, remove_logo = edits.pop("file", None), edits.pop("remove_logo", False)
        branding.update_branding(self.actor, **edits)
        if file or remove_logo:
            branding.set_logo(self.actor, file)
        return self.done("Saved the branding.")


@operator_site.page
class LookPreview(Page):
    """Draws what the form holds, and keeps the saved value of a field that is only half typed."""

    route = "branding/preview/"
    name = "branding_preview"

    def get(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        draft = branding.branding_for(self.actor)
        for name in _LOOK:
            with suppress(Invalid):
                branding.edited(draft, **{name: request.GET.get(name)})
        with branded_as(draft):
            text = render_to_string("branding/sample_mail.txt", {"url": absolute("/")})
            return HttpResponse(render_to_string("branding/preview.html", mail_context(text, origin="")))


def _setting_field(section: Section) -> forms.CharField:
    meanings = {ON: "Shown", OFF: "Hidden from customers", FEATURE_PREFIX + section: "For plans with this feature"}
    label = _SECTION_LABELS.get(section, section.capitalize())
    return forms.CharField(label=label, widget=Suggesting(meanings.copy), show_hidden_initial=True)


@operator_site.page
class Sections(EditsPage):
    route = "branding/sections/"
    name = "branding_sections"
    menu = Menu("Branding", "palette", 37, tab="Sections")
    title = "Branding"
    intro = (
        "Each part of a bench's admin is on, off, or for a feature, as in feature:sso. "
        "Where the plan lacks the feature, what exists goes on working and nothing can be added."
    )
    form_class = type("SectionsForm", (EditsForm,), {f"sections.{each}": _setting_field(each) for each in Section})

    def get_initial(self) -> dict[str, Any]:
        stored = branding.branding_for(self.actor).sections
        return {f"sections.{section}": stored.get(section, ON) for section in Section}

    def perform(self, **data: str) -> HttpResponse:
        edits = {name.removeprefix("sections."): setting for name, setting in self.form.edits().items()}
        branding.update_branding(self.actor, sections=edits)
        return self.done("Saved the sections.")
