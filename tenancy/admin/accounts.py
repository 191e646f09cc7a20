from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponse

from tenancy import directory
from tenancy.actions import accounts
from tenancy.models import User
from tenancy.sites import Menu, account_site, operator_site
from tenancy.sites.lists import Button, ListAdmin, row_link, two_lines
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest
from tenancy.sites.tags import avatar, badge, when

account_site.link(Menu("Email address", "mail", 20, section="Your account"), "account_email")
account_site.link(Menu("Password", "password", 30, section="Your account"), "account_change_password")


class ProfileForm(forms.Form):
    name = forms.CharField(label="Your name", required=False, help_text="Shown to the members of your benches.")


@account_site.page
class Profile(FormPage):
    route = "profile/"
    name = "profile"
    menu = Menu("Profile", "person", 10, section="Your account")
    title = "Profile"
    template_name = "me/profile.html"
    form_class = ProfileForm

    def get_initial(self) -> dict[str, Any]:
        return {"name": self.actor.person().name}

    def perform(self, name: str) -> HttpResponse:
        accounts.rename_account(self.actor, name=name)
        return self.done("Saved your profile.")


@admin.register(User, site=operator_site)
class AccountAdmin(ListAdmin):
    route = "accounts/"
    menu = Menu("Accounts", "group", 30)
    title = "Accounts"
    intro = "Everyone who can sign in. A signup appears once its address is verified."
    search_hint = "Search by name or address"
    list_display = ["person", "address", "last_sign_in", "open"]

    def rows(self, request: SiteRequest) -> QuerySet[User]:
        return directory.matching_accounts(accounts.accounts(request.actor), request.GET.get("q", ""))

    def buttons(self, request: SiteRequest) -> list[Button]:
        return [Button("Deleted accounts", "../deleted-accounts/"), Button("New account", "new/", primary=True)]

    def person(self, user: User) -> str:
        icon = avatar(user.icon, "wb-round")
        return two_lines(user.name or user.email, user.email if user.name else "", icon)

    @admin.display(description="Status")
    def address(self, user: Any) -> str:
        if user.disabled:
            return badge("Disabled", "red")
        return badge("Verified", "green") if user.verified else badge("Not verified", "amber")

    @admin.display(description="Last sign-in")
    def last_sign_in(self, user: User) -> str:
        return when(user.last_login)

    @admin.display(description="Actions")
    def open(self, user: User) -> str:
        return row_link("Open", f"{user.id}/")


class AccountForm(forms.Form):
    email = forms.CharField(widget=forms.EmailInput)
    name = forms.CharField(required=False)
    email_verified = forms.BooleanField(label="I know that this address is theirs", required=False)
    external_id = forms.CharField(required=False, help_text="What your own product calls this person.")


@operator_site.page
class NewAccount(FormPage):
    route = "accounts/new/"
    name = "new_account"
    title = "New account"
    intro = "This works while signup is closed. They set a password with “Forgot your password?” on the sign-in page."
    form_class = AccountForm
    submit = "Create account"

    def perform(self, **data: Any) -> HttpResponse:
        return self.done(f"Made an account for {accounts.create_account(self.actor, **data).email}.")
