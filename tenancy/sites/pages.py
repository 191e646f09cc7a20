"""Pages of an admin site that are not a list of one model."""

import hashlib
from collections.abc import Callable
from typing import Any, ClassVar

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.views.generic import TemplateView
from django.views.generic.edit import FormMixin

from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.errors import Forbidden, NotFound, Refusal, Unconfirmed
from tenancy.sites.consequences import TellsConsequences
from tenancy.sites.navigation import navigation
from tenancy.sites.refusals import add_refusal, showing_every_error, validate
from tenancy.sites.site import Menu, SiteRequest
from tenancy.sites.stale import remember_stored_values

PAGE_LENGTH = 100


class Page(TemplateView):
    """Register with `@bench_site.page`. Templates reach the page as `view`."""

    request: SiteRequest
    route: ClassVar[str]
    name: ClassVar[str]
    menu: ClassVar[Menu | None] = None
    # The name of the page in the menu that this one belongs to, if its route does not start with that page's.
    under: ClassVar[str | None] = None
    title = ""
    intro = ""
    # The resource that a bench's page shows, or the one that it changes. The action behind it has the last word.
    shows: ClassVar[str | None] = None
    changes: ClassVar[str | None] = None

    @property
    def actor(self) -> Actor:
        return self.request.actor

    @property
    def access(self) -> Access:
        return self.request.access

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return (cls.shows is None or request.access.can_see(cls.shows)) and (
            cls.changes is None or request.access.may("manage", cls.changes)
        )

    def prepare(self) -> None:
        """Loads what the page is about. May raise a refusal."""

    def paged(self, rows: Any, parameter: str = "p") -> Any:
        """The page of ordered rows that the query string asks for. `site/pages.html` draws its links."""
        page: Any = Paginator(rows, PAGE_LENGTH).get_page(self.request.GET.get(parameter))

        def url(number: int) -> str:
            query = self.request.GET.copy()
            query[parameter] = str(number)
            return f"?{query.urlencode()}"

        page.previous_url = page.has_previous() and url(page.number - 1)
        page.next_url = page.has_next() and url(page.number + 1)
        return page

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not self.visible(self.request):
            raise Forbidden("forbidden", "Your role does not allow this. Ask an owner for access.")
        if self.under:
            self.request.menu_path = self.request.site.url(self.under)
        self.prepare()
        return super().dispatch(request, *args, **kwargs)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        page = {"title": self.title, "intro": self.intro}
        return super().get_context_data(**{**self.request.site.each_context(self.request), **page, **kwargs})


class FormPage(TellsConsequences, FormMixin[Any], Page):
    """A form in front of one action. A refusal comes back as an error on the form."""

    request: SiteRequest
    template_name = "site/form.html"
    form_class: Any = forms.Form
    submit = "Save"
    dangerous = False
    read_only = False
    # Marks a form that an expired bench would refuse whatever it says, so that nobody fills it in for nothing.
    closes_on_expiry = False
    # `get_initial` gives stored values, which others may change meanwhile. False if it only suggests some.
    edits_initial = True
    # What the person must confirm before the form acts.
    warning = ""
    # Called with the form's cleaned data as keywords.
    perform: Callable[..., HttpResponse]

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if self.closes_on_expiry:
            self.access.require_unexpired()
        return super().get(request, *args, **kwargs)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        form = self.submitted = self.get_form()
        validate(form, merge=self.edits_initial)
        if hasattr(request, "refusal"):
            add_refusal(form, request.refusal)
        elif form.is_valid() and self.was_told(form.cleaned_data):
            try:
                return self.perform(**form.cleaned_data)
            except NotFound:
                raise
            except Unconfirmed as refusal:
                self.warning = refusal.warning
            except Refusal as refusal:
                add_refusal(form, refusal)
        return self.form_invalid(form)

    def form_invalid(self, form: Any) -> HttpResponse:
        return showing_every_error(self.request, form, super().form_invalid(form))

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        if hasattr(self.request, "viewing"):
            self.read_only = True
        if self.edits_initial:
            remember_stored_values(context["form"])
        return context

    def only_changed(self, **values: Any) -> dict[str, Any]:
        """Those whose field the person changed. The others then keep even a change that is made at this instant."""
        return {name: value for name, value in values.items() if name in self.submitted.changed_data}

    @property
    def confirmation(self) -> str:
        """Stands for the values that were warned about, so that a tick does not carry over to others."""
        values = [self.request.POST.getlist(name) for name in self.get_form_class().base_fields]
        return hashlib.sha256(repr(values).encode()).hexdigest()

    @property
    def confirmed(self) -> bool:
        return self.request.POST.get("confirm") == self.confirmation

    def done(self, message: str, url: str | None = None) -> HttpResponse:
        """Goes back to the menu's page that this one is under, unless told where."""
        messages.success(self.request, message)
        current = navigation(self.request).current
        return redirect(url or (current.url if current else "/"))

    def reveal(self, *, title: str, label: str, secret: str, note: str) -> HttpResponse:
        """Shows a secret in this response and its repeats, so that it is never stored in a session or a cookie."""
        context = {**self.request.site.each_context(self.request), "title": title, "label": label, "note": note}
        return TemplateResponse(self.request, "site/secret.html", {**context, "secret": secret})


class OwnersPage(FormPage):
    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.access.is_owner
