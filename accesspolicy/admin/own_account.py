from typing import Any

from django.contrib.auth import logout
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from accesspolicy.actions.account_deletion import delete_account, is_recent
from accesspolicy.signin.visitors import signed_in_at
from tenancy.sites import account_site
from tenancy.sites.pages import FormPage
from tenancy.text.links import hub_path


@account_site.page
class DeleteAccount(FormPage):
    route = "profile/delete/"
    name = "delete_account"
    title = "Delete your account?"
    intro = "You leave every bench, and your tokens stop working. This cannot be undone."
    submit = "Delete my account"
    dangerous = True

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not is_recent(signed_in_at(request, self.actor)):
            return redirect_to_login(request.path, hub_path("account_reauthenticate"))
        return super().dispatch(request, *args, **kwargs)

    def perform(self) -> HttpResponse:
        delete_account(self.actor, signed_in_at=signed_in_at(self.request, self.actor))
        response = self.done("Your account has been deleted.", "/")
        logout(self.request)
        return response
