"""An account's page on the operator's site, and what can be done from it."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from accesspolicy.actions.shown_tokens import all_shown_tokens
from accesspolicy.oidc.sessions_page import browser_of
from accesspolicy.support import actions, viewing
from accesspolicy.support.presenters import sign_ins_data
from accesspolicy.support.rules import account
from tenancy.authz.gate import enter
from tenancy.authz.operators import is_operator
from tenancy.errors import found
from tenancy.models import Kind
from tenancy.sites import operator_site
from tenancy.sites.benches import listed
from tenancy.sites.consequences import Consequence, counted
from tenancy.sites.pages import FormPage, Page

SESSIONS_SHOWN = 10


@operator_site.page
class Account(Page):
    route = "accounts/<user_id>/"
    name = "account"
    template_name = "support/account.html"

    def prepare(self) -> None:
        user = self.account = account(self.actor, self.kwargs["user_id"])
        self.title, self.intro, self.is_operator = user.name or user.email, user.email, is_operator(user)
        memberships = user.memberships.filter(tenant__kind=Kind.BENCH).select_related("tenant")
        self.memberships = self.paged(memberships.order_by("tenant__name", "id"))
        benches = listed(self.actor, [member.tenant for member in self.memberships])
        self.rows = zip(self.memberships, benches, strict=True)
        self.sign_in = sign_ins_data(user)
        self.sessions = [
            (session, "Through a bench's provider" if session["tenantId"] else browser_of(session["userAgent"] or ""))
            for session in self.sign_in["sessions"][:SESSIONS_SHOWN]
        ]


class AccountForm(FormPage):
    """A form about one account, which leads back to its page."""

    template_name = "support/form.html"

    def prepare(self) -> None:
        self.account = account(self.actor, self.kwargs["user_id"])
        self.back = (self.account.name or self.account.email, operator_site.url("account", self.account.id))

    def saved(self, message: str) -> HttpResponse:
        return self.done(message, self.back[1])


class DetailsForm(forms.Form):
    name = forms.CharField(required=False)
    external_id = forms.CharField(required=False, help_text="What your own product calls this person.")


@operator_site.page
class EditAccount(AccountForm):
    route = "accounts/<user_id>/edit/"
    name = "edit_account"
    title = "Edit this account"
    intro = "Only they can change their address."
    form_class = DetailsForm

    def get_initial(self) -> dict[str, Any]:
        return {"name": self.account.name, "external_id": self.account.external_id or ""}

    def perform(self, **values: Any) -> HttpResponse:
        actions.update_account(self.actor, self.account.id, **self.only_changed(**values))
        return self.saved("Saved the account.")


@operator_site.page
class SendPasswordReset(AccountForm):
    route = "accounts/<user_id>/password-reset/"
    name = "password_reset"
    title = "Mail them a password link?"
    intro = "Their present password works until they use it. You never see the link."
    submit = "Send the link"

    def perform(self) -> HttpResponse:
        return self.saved(f"The link is on its way to {actions.send_password_reset(self.actor, self.account.id)}.")


@operator_site.page
class ResetFactors(AccountForm):
    route = "accounts/<user_id>/mfa-reset/"
    name = "mfa_reset"
    title = "Reset two-step verification?"
    intro = (
        "Their authenticator app, passkeys and recovery codes stop working, they are signed out everywhere, and they "
        "are told by mail. Their password alone then signs them in, so first make sure that it is they who ask."
    )
    submit = "Reset two-step verification"
    dangerous = True

    def perform(self) -> HttpResponse:
        removed = actions.reset_factors(self.actor, self.account.id)
        return self.saved("Two-step verification is off for them." if removed else "They had no second factor.")


@operator_site.page
class SignOut(AccountForm):
    route = "accounts/<user_id>/sign-out/"
    name = "sign_out"
    title = "Sign them out everywhere?"
    intro = "Their sessions and their sign-ins to apps end, and they are told by mail. They can sign in again."
    submit = "Sign out everywhere"
    dangerous = True

    def consequences(self, **values: Any) -> list[Consequence]:
        count = self.account.tokens.count()
        return [Consequence(f"This revokes {counted(count, 'token')} of theirs.")] if count else []

    def perform(self) -> HttpResponse:
        actions.sign_out(self.actor, self.account.id)
        return self.saved("They are signed out everywhere.")


@operator_site.page
class Disable(AccountForm):
    route = "accounts/<user_id>/disable/"
    name = "disable_account"
    title = "Disable this account?"
    intro = "They are out of everything from their next request, and are told by mail. Nothing is deleted."
    submit = "Disable account"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        actions.require_may_disable(self.actor, self.account)

    def consequences(self, **values: Any) -> list[Consequence]:
        if count := all_shown_tokens(self.account).count():
            shown = counted(count, "agent or partner token")
            return [Consequence(f"This pauses {shown} that they were shown. Programs that rely on that stop working.")]
        return []

    def perform(self) -> HttpResponse:
        actions.update_account(self.actor, self.account.id, disabled=True)
        return self.saved("The account is disabled.")


@operator_site.page
class Enable(AccountForm):
    route = "accounts/<user_id>/enable/"
    name = "enable_account"
    title = "Enable this account?"
    intro = "They can sign in again, their tokens work again, and they are told by mail."
    submit = "Enable account"

    def perform(self) -> HttpResponse:
        actions.update_account(self.actor, self.account.id, disabled=False)
        return self.saved("The account is enabled.")


class ReasonForm(forms.Form):
    reason = forms.CharField(help_text="The bench's audit log shows it, with your address.")


@operator_site.page
class ViewAs(AccountForm):
    route = "accounts/<user_id>/view-as/<principal_id>/"
    name = "view_as"
    intro = "For 30 minutes you see this bench's pages as they do. You can change nothing, and read no conversation."
    form_class = ReasonForm
    submit = "View as them"

    def prepare(self) -> None:
        super().prepare()
        member = found(self.account.memberships.filter(id=self.kwargs["principal_id"]).first())
        self.in_bench = enter(self.actor, member.tenant_id)
        self.member = viewing.member_to_view(self.in_bench, member.id)
        self.title = f"View {self.in_bench.tenant_name} as {self.back[0]}"

    def perform(self, reason: str) -> HttpResponse:
        viewing.start_viewing(self.in_bench, self.member.id, reason=reason)
        return redirect(self.in_bench.tenant)


@operator_site.page
class EndViewing(FormPage):
    route = "view-as/end/"
    name = "end_viewing"
    title = "Stop viewing as someone else?"
    submit = "Stop viewing"

    def perform(self) -> HttpResponse:
        ended = viewing.end_viewing(self.actor)
        account_id = ended and ended.member.user_id
        url = operator_site.url("account", account_id) if account_id else operator_site.url("index")
        return self.done("You are no longer viewing as someone else.", url)
