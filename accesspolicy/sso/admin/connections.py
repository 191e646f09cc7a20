from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect

from accesspolicy.sso import connections, requirement
from accesspolicy.sso.admin.base import CustomersPage
from accesspolicy.sso.connections import Details, State
from accesspolicy.sso.domains.claims import domains_of
from accesspolicy.sso.models import Protocol
from accesspolicy.sso.signin import attempts
from tenancy.errors import Refusal
from tenancy.sites import Menu, bench_site
from tenancy.text.cleaning import MAX_NAME_LENGTH


class RequirementForm(forms.Form):
    required = forms.BooleanField(
        label="Require single sign-on",
        required=False,
        help_text="Of everyone at your verified domains, here and in every bench under this one. Their personal tokens "
        "must be made after it. Guests and agents are not affected.",
    )
    max_session_hours = forms.IntegerField(
        label="Send them to the provider again after this many hours",
        required=False,
        min_value=1,
        max_value=requirement.MAX_SESSION_HOURS,
        help_text="Their personal tokens and their sign-ins to apps then stop working too.",
    )
    count_provider_mfa = forms.BooleanField(
        label="Our provider asks for a second factor",
        required=False,
        help_text="If this bench requires two-step verification, signing in through the provider then counts as that.",
    )


class NamedForm(forms.Form):
    name = forms.CharField(
        max_length=MAX_NAME_LENGTH, help_text="Your people see it on a button, as in “Continue with Okta”."
    )


class NewConnectionForm(NamedForm):
    protocol = forms.ChoiceField(
        choices=Protocol.choices,
        initial=Protocol.OIDC,
        widget=forms.RadioSelect,
        help_text="Okta, Entra and Google offer both. OpenID Connect has no certificate to renew.",
    )


def _groups_claim() -> forms.CharField:
    return forms.CharField(
        required=False,
        help_text="The claim that lists a person's groups. They join this bench's groups of those names.",
    )


class OidcForm(NamedForm):
    issuer = forms.CharField(widget=forms.TextInput({"placeholder": "https://example.okta.com"}))
    client_id = forms.CharField(label="Client ID")
    client_secret = forms.CharField(widget=forms.PasswordInput({"autocomplete": "new-password"}))
    groups_claim = _groups_claim()


class SamlForm(NamedForm):
    metadata_url = forms.CharField(
        label="Metadata URL",
        required=False,
        help_text="Read again daily, so that new certificates arrive by themselves.",
    )
    metadata_xml = forms.CharField(
        label="Or paste the metadata's XML", required=False, widget=forms.Textarea({"rows": 4})
    )
    groups_claim = _groups_claim()


@bench_site.page
class SingleSignOn(CustomersPage):
    route = "sso/"
    name = "sso"
    menu = Menu("Security", "verified_user", 137, section="Settings", tab="Single sign-on")
    title = "Security"
    intro = (
        "Let your people sign in through your own identity provider. It opens this bench, and nothing else of theirs."
    )
    template_name = "sso/connections.html"
    form_class = RequirementForm

    def get_initial(self) -> dict[str, Any]:
        now = requirement.read_requirement(self.access)
        return {
            "required": now["required"],
            "max_session_hours": now["maxSessionHours"],
            "count_provider_mfa": now["countProviderMfa"],
        }

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(
            connections=connections.connections_of(self.access).order_by("created_at"),
            has_domain=domains_of(self.access).filter(verified=True).exists(),
            has_fallback=requirement.owners_with_a_way_in().filter(tenant_id=self.access.tenant_id).exists(),
            **kwargs,
        )

    def perform(self, **values: Any) -> HttpResponse:
        saved = requirement.set_requirement(self.access, **values)
        return self.done("Single sign-on is now required." if saved["required"] else "Single sign-on is not required.")


@bench_site.page
class NewConnection(CustomersPage):
    route = "sso/new/"
    name = "new_sso_connection"
    title = "Connect a provider"
    intro = "Next you get the values to paste into it."
    form_class = NewConnectionForm
    submit = "Continue"
    closes_on_expiry = True
    edits_initial = False

    def perform(self, name: str, protocol: str) -> HttpResponse:
        made = connections.create_connection(self.access, protocol, Details(name=name))
        return redirect(bench_site.url("sso_connection", made.id))


class ConnectionPage(CustomersPage):
    def prepare(self) -> None:
        self.connection = connections.connection(self.access, self.kwargs["connection_id"])
        self.url = bench_site.url("sso_connection", self.connection.id)


@bench_site.page
class OneConnection(ConnectionPage):
    route = "sso/<connection_id>/"
    name = "sso_connection"
    template_name = "sso/connection.html"

    def get_form_class(self) -> Any:
        return OidcForm if self.connection.protocol == Protocol.OIDC else SamlForm

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        if self.connection.client_secret:
            form.fields["client_secret"].required = False
            form.fields["client_secret"].help_text = "Leave it empty to keep the one that is stored."
        return form

    def get_initial(self) -> dict[str, Any]:
        shown = self.get_form_class().base_fields.keys() - {"client_secret", "metadata_xml"}
        return {name: getattr(self.connection, name) for name in shown}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(title=self.connection.name, connection=self.connection, **kwargs)

    def perform(self, groups_claim: str, **values: str) -> HttpResponse:
        given = {name: value for name, value in values.items() if value}
        if "metadata_xml" in given and given.get("metadata_url") == self.connection.metadata_url:
            del given["metadata_url"]
        details = Details(groups_claim=groups_claim, **given)
        saved = connections.update_connection(self.access, self.connection.id, details, confirmed=self.confirmed)
        return self.done("Saved. Now test it." if saved.is_complete else "Saved.", self.url)


@bench_site.page
class TestConnection(ConnectionPage):
    route = "sso/<connection_id>/test/"
    name = "test_sso_connection"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect(self.url)

    def perform(self) -> HttpResponse:
        try:
            connections.require_complete(self.connection)
            url = attempts.begin(self.request, self.connection, attempts.Attempt(self.connection.realm, is_test=True))
        except Refusal as refusal:
            messages.error(self.request, f"The test failed. {refusal.detail}")
            return redirect(self.url)
        return HttpResponseRedirect(url)


@bench_site.page
class DisableConnection(ConnectionPage):
    route = "sso/<connection_id>/disable/"
    name = "disable_sso_connection"
    submit = "Turn off"
    dangerous = True
    intro = "Everyone who came through it is signed out until you test it again. Their accounts stay linked."

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(title=f"Turn off {self.connection}?", **kwargs)

    def perform(self) -> HttpResponse:
        connections.update_connection(self.access, self.connection.id, Details(), state=State.DISABLED)
        return self.done(f"Turned off {self.connection}.")


@bench_site.page
class DeleteConnection(ConnectionPage):
    route = "sso/<connection_id>/delete/"
    name = "delete_sso_connection"
    submit = "Delete"
    dangerous = True
    intro = "Everyone who came through it is signed out. They stay members, and can set a password by mail."

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(title=f"Delete {self.connection}?", **kwargs)

    def perform(self) -> HttpResponse:
        connections.delete_connection(self.access, self.connection.id)
        return self.done(f"Deleted {self.connection}.")
