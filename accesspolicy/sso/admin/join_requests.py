from typing import Any

from django import forms
from django.http import HttpResponse

from accesspolicy.sso.domains import joining
from tenancy.sites import Menu, bench_site
from tenancy.sites.pages import FormPage
from tenancy.sites.site import SiteRequest


class AnswerForm(forms.Form):
    approve = forms.CharField(required=False)
    decline = forms.CharField(required=False)


@bench_site.page
class JoinRequests(FormPage):
    route = "join-requests/"
    name = "join_requests"
    menu = Menu("People", "group", 113, section="Settings", tab="Requests")
    title = "People"
    intro = "People with an address at one of this bench's domains who have asked to join."
    template_name = "sso/join_requests.html"
    form_class = AnswerForm
    shows = "invites"

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return super().visible(request) and not request.access.is_root

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        requests = self.paged(joining.pending_requests(self.access).order_by("created_at", "id"))
        return super().get_context_data(requests=requests, can_answer=self.access.may("manage", "invites"), **kwargs)

    def perform(self, approve: str, decline: str) -> HttpResponse:
        answered = joining.answer_request(self.access, approve or decline, approve=bool(approve))
        return self.done(f"{answered} is now a member." if approve else f"Declined the request of {answered}.")
