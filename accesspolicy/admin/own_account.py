from typing import Any

from django.contrib.auth import logout
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.template.response import TemplateResponse

from accesspolicy.actions.account_deletion import delete_account, is_recent
from accesspolicy.actions.removal import last_owners_among
from accesspolicy.actions.shown_tokens import tokens_beyond
from accesspolicy.signin.visitors import signed_in_at
from tenancy import directory
from tenancy.models.membership import MembershipQuerySet
from tenancy.sites import account_site
from tenancy.sites.benches import listed
from tenancy.sites.consequences import Consequence, counted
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
        owned = last_owners_among(directory.own_memberships(self.actor))
        if owned.exists():
            return self.list_owned(owned)
        if not is_recent(signed_in_at(request, self.actor)):
            return redirect_to_login(request.path, hub_path("account_reauthenticate"))
        return super().dispatch(request, *args, **kwargs)

    def list_owned(self, owned: MembershipQuerySet) -> HttpResponse:
        page = self.paged(owned.select_related("tenant").order_by("tenant__name", "id"))
        self.title = "You cannot delete your account yet"
        self.intro = "You are the only owner of these. Make someone else an owner of each, or delete it, and come back."
        benches = listed(self.actor, [member.tenant for member in page])
        return TemplateResponse(self.request, "me/last_owner.html", self.get_context_data(owned=page, benches=benches))

    def consequences(self, **values: Any) -> list[Consequence]:
        benches = directory.own_tenants(self.actor).benches().values_list("id", flat=True)
        if tokens := tokens_beyond(self.actor.user_id, list(benches), None).count():
            shown = counted(tokens, "agent or partner token")
            return [Consequence(f"This revokes {shown} that you were shown. Programs that rely on that stop working.")]
        return []

    def perform(self) -> HttpResponse:
        delete_account(self.actor, signed_in_at=signed_in_at(self.request, self.actor))
        response = self.done("Your account has been deleted.", "/")
        logout(self.request)
        return response
