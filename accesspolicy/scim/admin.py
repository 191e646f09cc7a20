"""Settings → Security → Directory."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.template.response import TemplateResponse

from accesspolicy.scim import calls, tokens
from accesspolicy.scim.presenters import user_data
from accesspolicy.scim.provisioning import waiting
from tenancy.errors import found
from tenancy.sites import Menu, bench_site
from tenancy.sites.pages import FormPage, Page
from tenancy.sites.site import SiteRequest

CALLS_SHOWN = 10


class DirectoryPage(Page):
    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.access.is_owner and not request.access.is_root


@bench_site.page
class Directory(DirectoryPage):
    route = "scim/"
    name = "scim"
    menu = Menu("Security", "verified_user", 139, section="Settings", tab="Directory")
    title = "Security"
    intro = "With SCIM, your identity provider adds, suspends and removes this bench's members, and fills its groups."
    template_name = "scim/directory.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        search, only_waiting = self.request.GET.get("q", ""), bool(self.request.GET.get("waiting"))
        users = waiting.directory_of(self.access, search=search, only_waiting=only_waiting)
        page = self.paged(users.order_by("-created_at", "-id"))
        return super().get_context_data(
            base_url=tokens.base_url(),
            tokens=tokens.tokens_of(self.access).order_by("created_at"),
            page=page,
            users=[{**user_data(user), "can_invite": waiting.can_invite(user)} for user in page],
            narrowed=bool(search or only_waiting),
            waiting=waiting.directory_of(self.access, only_waiting=True).count(),
            calls=calls.calls_of(self.access).order_by("-id")[:CALLS_SHOWN],
            errors=calls.calls_of(self.access, only_errors=True).exists(),
        )


@bench_site.page
class RecentRequests(DirectoryPage):
    route = "scim/requests/"
    name = "scim_requests"
    title = "Recent SCIM requests"
    intro = f"The last {calls.KEPT} that worked and the last {calls.KEPT} that failed, for up to a week."
    template_name = "scim/requests.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        recent = calls.calls_of(self.access, only_errors=bool(self.request.GET.get("errors")))
        return super().get_context_data(calls=recent.order_by("-id")[: 2 * calls.KEPT])


class ScimTokenForm(forms.Form):
    name = forms.CharField(required=False, help_text="Which provider it is for, such as Okta.")


@bench_site.page
class NewScimToken(DirectoryPage, FormPage):
    route = "scim/tokens/new/"
    name = "new_scim_token"
    title = "New SCIM token"
    intro = (
        "Whoever holds it can add, suspend and remove this bench's members. "
        "It ends when you stop being an owner, and another owner must then make a new one."
    )
    form_class = ScimTokenForm
    submit = "Create token"
    closes_on_expiry = True

    def perform(self, name: str) -> HttpResponse:
        new = tokens.create_token(self.access, name=name)
        shown = {"title": f"Token “{new.token}” is ready", "secret": new.secret, "base_url": tokens.base_url()}
        return TemplateResponse(self.request, "scim/token.html", self.request.site.each_context(self.request) | shown)


@bench_site.page
class RevokeScimToken(DirectoryPage, FormPage):
    route = "scim/tokens/<token_id>/revoke/"
    name = "revoke_scim_token"
    intro = "The provider that uses it is locked out from its next request. Members and groups stay as they are."
    submit = "Revoke token"
    dangerous = True

    def prepare(self) -> None:
        self.token = found(tokens.tokens_of(self.access).filter(id=self.kwargs["token_id"]).first())
        self.title = f"Revoke “{self.token}”?"

    def perform(self) -> HttpResponse:
        tokens.revoke_token(self.access, self.token.id)
        return self.done(f"Revoked “{self.token}”.")


@bench_site.page
class InviteWaitingUser(DirectoryPage, FormPage):
    route = "scim/users/<scim_user_id>/invite/"
    name = "invite_scim_user"
    intro = "They get a link by mail, and need a free seat to accept it. From then on your provider manages them."
    submit = "Send invite"
    closes_on_expiry = True

    def prepare(self) -> None:
        self.user = found(waiting.directory_of(self.access).filter(id=self.kwargs["scim_user_id"]).first())
        self.title = f"Invite {self.user}?"

    def perform(self) -> HttpResponse:
        waiting.invite(self.access, self.user.id)
        return self.done(f"Invited {self.user}.")
