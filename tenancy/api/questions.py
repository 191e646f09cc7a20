"""The questions beside a check: which resources, and which members."""

from typing_extensions import TypedDict

from tenancy.actions.who_may import WhoMay
from tenancy.api.permissions import Name
from tenancy.authz import checks
from tenancy.presenters import MemberData, member_presenter
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, sifted_page
from tenancy.rest.views import Shortcut, TenantView, endpoint


class FilterQuestion(Body):
    action: Name
    prefix: Name
    user_id: str | None = None
    principal_id: str | None = None


class WhoQuestion(Body):
    action: Name
    resource: Name


FilterData = TypedDict("FilterData", {"allowed": bool, "except": list[str]})


class CheckFilter(TenantView):
    shortcuts = {"POST": Shortcut.ON_THREAD}

    @endpoint()
    def post(self, body: FilterQuestion) -> FilterData:
        """Ask which resources someone may act on.

        Every resource that starts with `prefix` gets `allowed`, and those in `except` get the opposite. The answer is
        409 `not_listable` if a grant's pattern matches only some of them.
        """
        verdict = checks.filter_for(self.access, body, body.action, body.prefix)
        return {"allowed": verdict.allowed, "except": verdict.exceptions}


class CheckWho(TenantView):
    @endpoint()
    def post(self, body: WhoQuestion, query: PageQuery) -> Page[MemberData]:
        """List the members who may do something.

        A page can be short, or empty, and still have a `nextCursor`.
        """
        who = WhoMay(self.access, body.action, body.resource)
        return sifted_page(who.candidates(), query, who.allowed_among, member_presenter(self.access))
