from typing import Any

from django import forms
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from accesspolicy.actions.account_deletion import is_recent
from accesspolicy.actions.shown_tokens import all_shown_tokens
from accesspolicy.privacy import actions
from accesspolicy.privacy.exporting import export_of, own_export
from accesspolicy.signin.visitors import signed_in_at
from accesspolicy.support.admin import AccountForm
from accesspolicy.support.deletion import delete_user, require_may_delete
from tenancy.errors import Invalid
from tenancy.models import User
from tenancy.sites import account_site, operator_site
from tenancy.sites.consequences import Consequence, counted
from tenancy.sites.pages import Page
from tenancy.text.addresses import normal_address
from tenancy.text.links import hub_path
from tenancy.text.search import address_contains


@account_site.page
class YourData(Page):
    route = "profile/data/"
    name = "data"
    title = "Your data"
    template_name = "me/data.html"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not is_recent(signed_in_at(request, self.actor)):
            return redirect_to_login(request.path, hub_path("account_reauthenticate"))
        return super().get(request, *args, **kwargs)


@account_site.page
class OwnExport(Page):
    route = "profile/export/"
    name = "export"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        at = signed_in_at(request, self.actor)
        return own_export(self.actor, signed_in_at=at).response() if is_recent(at) else redirect("account:data")


@operator_site.page
class AccountExport(Page):
    route = "accounts/<user_id>/export/"
    name = "export_account"

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        return export_of(self.actor, self.kwargs["user_id"]).response()


class AddressForm(forms.Form):
    address = forms.CharField(widget=forms.TextInput({"autocomplete": "off"}))


@operator_site.page
class DeleteAccount(AccountForm):
    route = "accounts/<user_id>/delete/"
    name = "delete_account"
    title = "Delete this account?"
    intro = (
        "They leave every bench, and are told by mail. Their messages stay, without their name. Audit logs keep their "
        "address until you erase it. This cannot be undone."
    )
    template_name = "site/form.html"
    form_class = AddressForm
    submit = "Delete account"
    dangerous = True

    def prepare(self) -> None:
        super().prepare()
        require_may_delete(self.actor, self.account)

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields["address"].label = f"Type “{self.account.email}” to confirm"
        return form

    def require_typed(self, address: str) -> None:
        if normal_address(address) != self.account.email:
            raise Invalid("wrong_address", "That is not this account's address.", field="address")

    def consequences(self, **values: Any) -> list[Consequence]:
        if count := all_shown_tokens(self.account).count():
            shown = counted(count, "agent or partner token")
            return [Consequence(f"This revokes {shown} that they were shown. Programs that rely on that stop working.")]
        return []

    def perform(self, address: str) -> HttpResponse:
        self.require_typed(address)
        delete_user(self.actor, self.account.id)
        return self.done("The account is deleted.")


@operator_site.page
class EraseAccount(DeleteAccount):
    route = "accounts/<user_id>/erase/"
    name = "erase_account"
    title = "Erase this person?"
    intro = (
        "This deletes the account, and takes their name, addresses and IP addresses out of audit logs, invites, "
        "deliveries and directories. Their messages stay, without their name. They get no mail. It cannot be undone."
    )
    submit = "Erase"

    def prepare(self) -> None:
        user_id = self.kwargs["user_id"]
        if gone := actions.deletions(self.actor).filter(target_id=user_id).first():
            self.account = User(id=user_id, email=gone.target_label)
            self.back = ("Deleted accounts", operator_site.url("deleted_accounts"))
        else:
            super().prepare()

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if actions.is_erased(self.actor, self.kwargs["user_id"]):
            return self.done("They are erased.")
        return super().dispatch(request, *args, **kwargs)

    def perform(self, address: str) -> HttpResponse:
        self.require_typed(address)
        actions.erase_user(self.actor, self.account.id)
        return self.done("They are erased.")


@operator_site.page
class DeletedAccounts(Page):
    route = "deleted-accounts/"
    name = "deleted_accounts"
    under = "tenancy_user_changelist"
    title = "Deleted accounts"
    intro = "Audit logs and other records still hold these addresses, until you erase them."
    template_name = "support/deleted_accounts.html"

    def prepare(self) -> None:
        self.search = self.request.GET.get("q", "").strip()
        events = actions.unerased_deletions(self.actor).filter(address_contains("target_label", self.search))
        self.deletions = self.paged(events.order_by("-created_at", "id"))
