from typing import Any

from django import forms
from django.conf import settings
from django.http import HttpResponse

from accesspolicy.signin import second_factors
from tenancy.models.membership import MembershipQuerySet
from tenancy.sites import Menu, account_site, bench_site, operator_site
from tenancy.sites.pages import FormPage, OwnersPage

PEOPLE_SHOWN = 20

account_site.link(Menu("Two-step verification", "verified_user", 40, section="Your account"), "mfa_index")
account_site.link(Menu("Sessions", "devices", 50, section="Your account"), "usersessions_list")
if settings.HUB.oidc_providers:
    account_site.link(Menu("Single sign-on", "link", 45, section="Your account"), "socialaccount_connections")


class RequirementForm(forms.Form):
    required = forms.BooleanField(
        label="Require two-step verification",
        required=False,
        help_text="Anyone without an authenticator app or a passkey is asked to add one before they can go on.",
    )


class RequirementPage(FormPage):
    route = "security/"
    name = "security"
    title = "Security"
    template_name = "signin/requirement.html"
    form_class = RequirementForm

    def lacking(self) -> MembershipQuerySet:
        raise NotImplementedError

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        people, count = self.lacking().order_by("created_at")[:PEOPLE_SHOWN], self.lacking().count()
        return super().get_context_data(people=people, count=count, more=max(count - PEOPLE_SHOWN, 0), **kwargs)

    def saved(self, required: bool) -> HttpResponse:
        return self.done(f"Two-step verification is {'now' if required else 'not'} required.")


@bench_site.page
class BenchSecurity(RequirementPage, OwnersPage):
    menu = Menu("Security", "verified_user", 135, section="Settings", tab="Two-step verification")
    intro = (
        "Applies to people and their personal tokens, here and in every bench under this one. Agents are not affected."
    )

    def prepare(self) -> None:
        self.from_above = second_factors.required_from_above(self.access)
        self.read_only = self.access.expired and self.access.tenant.requires_mfa

    def lacking(self) -> MembershipQuerySet:
        return second_factors.members_without_mfa(self.access)

    def get_initial(self) -> dict[str, Any]:
        return {"required": self.access.tenant.requires_mfa}

    def perform(self, required: bool) -> HttpResponse:
        second_factors.set_bench_requirement(self.access, required=required)
        return self.saved(required or self.from_above)


@operator_site.page
class OperatorSecurity(RequirementPage):
    menu = Menu("Security", "verified_user", 36)
    intro = "Applies to operators, on this site, in every bench and in the API. Partner tokens are not affected."

    def lacking(self) -> MembershipQuerySet:
        return second_factors.operators_without_mfa(self.actor)

    def get_initial(self) -> dict[str, Any]:
        return {"required": second_factors.required_of_operators(self.actor)}

    def perform(self, required: bool) -> HttpResponse:
        second_factors.set_operator_requirement(self.actor, required=required)
        return self.saved(required)
