from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accesspolicy.sso.admin.base import CustomersPage
from accesspolicy.sso.domains import claims
from accesspolicy.sso.models import Joining
from accesspolicy.sso.people import may_make_account
from tenancy.errors import Conflict
from tenancy.sites import Menu, bench_site


class NewDomainForm(forms.Form):
    domain = forms.CharField(
        label="Add a domain",
        help_text="What follows the @ in your people's addresses.",
        widget=forms.TextInput({"placeholder": "example.com", "autocapitalize": "none"}),
    )


class JoiningForm(forms.Form):
    joining = forms.ChoiceField(
        label="People with a verified address at this domain",
        choices=[
            (Joining.OFF, "Need an invite, or single sign-on"),
            (Joining.REQUEST, "See this bench, and can ask to join"),
            (Joining.AUTOMATIC, "See this bench, and can join at once"),
        ],
        widget=forms.RadioSelect,
    )


@bench_site.page
class Domains(CustomersPage):
    route = "domains/"
    name = "domains"
    menu = Menu("Security", "verified_user", 136, section="Settings", tab="Domains")
    title = "Security"
    intro = "Prove that a domain is yours, to let its people join and to connect your identity provider."
    template_name = "sso/domains.html"
    form_class = NewDomainForm
    submit = "Add"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(domains=claims.domains_of(self.access).order_by("name"), **kwargs)

    def perform(self, domain: str) -> HttpResponse:
        return redirect(bench_site.url("domain", claims.add_domain(self.access, domain).id))


class DomainPage(CustomersPage):
    def prepare(self) -> None:
        self.domain = claims.domain(self.access, self.kwargs["domain_id"])
        self.url = bench_site.url("domain", self.domain.id)


@bench_site.page
class OneDomain(DomainPage):
    route = "domains/<domain_id>/"
    name = "domain"
    template_name = "sso/domain.html"
    form_class = JoiningForm

    def get_initial(self) -> dict[str, Any]:
        return {"joining": self.domain.joining}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        is_closed = not may_make_account(self.domain, f"someone@{self.domain}")
        return super().get_context_data(title=self.domain.name, domain=self.domain, is_closed=is_closed, **kwargs)

    def perform(self, joining: str) -> HttpResponse:
        claims.update_domain(self.access, self.domain.id, joining=joining)
        return self.done("Saved.", self.url)


@bench_site.page
class VerifyDomain(DomainPage):
    route = "domains/<domain_id>/verify/"
    name = "verify_domain"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect(self.url)

    def perform(self) -> HttpResponse:
        try:
            if "vouch" in self.request.POST:
                claims.update_domain(self.access, self.domain.id, verified=True)
            else:
                claims.verify_domain(self.access, self.domain.id)
        except Conflict as refusal:
            messages.error(self.request, refusal.detail)
            return redirect(self.url)
        return self.done(f"{self.domain} is verified.")


@bench_site.page
class RemoveDomain(DomainPage):
    route = "domains/<domain_id>/delete/"
    name = "remove_domain"
    submit = "Remove"
    dangerous = True
    intro = "Its people stay members. They can no longer use single sign-on, and are no longer required to."

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(title=f"Remove {self.domain}?", **kwargs)

    def perform(self) -> HttpResponse:
        claims.remove_domain(self.access, self.domain.id)
        return self.done(f"Removed {self.domain}.")
