from typing import Literal

from accesspolicy.actions import members
from tenancy import directory
from tenancy.api.permissions import RoleName
from tenancy.db.rows import MemberRow
from tenancy.presenters import MemberData, PrincipalData, member_data, member_presenter, principal_data
from tenancy.rest.inputs import Body, Query
from tenancy.rest.paging import Page, PageQuery, light_page, page
from tenancy.rest.views import Shortcut, TenantView, endpoint

StatusName = Literal["active", "suspended", "removed"]


class MemberQuery(PageQuery):
    q: str = ""
    role: RoleName | None = None
    status: StatusName | None = None


class NewMember(Body):
    user_id: str
    role: RoleName = "member"


class MemberChanges(Body):
    role: RoleName | None = None
    status: StatusName | None = None


class Demotion(Query):
    keep_agent_tokens: bool = False


class Removal(Demotion):
    cascade: bool = False


class Heir(Body):
    principal_id: str


class NewAgent(Body):
    name: str
    role: RoleName = "member"


class NewAgentData(MemberData):
    token: str


class Members(TenantView):
    shortcuts = {"GET": Shortcut.ON_THREAD}

    @endpoint()
    def get(self, query: MemberQuery) -> Page[MemberData]:
        """List members.

        Removed members are listed only with `status=removed`.
        """
        listing = directory.member_listing(self.access, search=query.q, role=query.role, status=query.status)
        return light_page(listing, MemberRow, query, member_presenter(self.access))

    @endpoint(status=201)
    def post(self, body: NewMember) -> MemberData:
        """Add a person without an invite."""
        return member_data(self.access, members.add_member(self.access, **dict(body)))


class Member(TenantView):
    @endpoint()
    def get(self, principal_id: str) -> MemberData:
        """Read a member."""
        return member_data(self.access, directory.member(self.access, principal_id))

    @endpoint()
    def patch(self, principal_id: str, body: MemberChanges, query: Demotion) -> MemberData:
        """Change a member's role or status."""
        return member_data(self.access, members.update_member(self.access, principal_id, **dict(body), **dict(query)))

    @endpoint()
    def delete(self, principal_id: str, query: Removal) -> None:
        """Remove a member, or leave.

        With `cascade`, an owner also removes them from the benches below, taking over those that they alone own.
        """
        members.remove_member(self.access, principal_id, **dict(query))


class ChildMemberships(TenantView):
    @endpoint()
    def get(self, principal_id: str, query: PageQuery) -> Page[PrincipalData]:
        """List the benches below in which this person is still a member."""
        return page(members.memberships_below(self.access, principal_id), query, principal_data)


class OwnershipTransfer(TenantView):
    @endpoint()
    def post(self, body: Heir, query: Demotion) -> MemberData:
        """Make someone an owner, and become an admin."""
        return member_data(self.access, members.transfer_ownership(self.access, body.principal_id, **dict(query)))


class Agents(TenantView):
    @endpoint(status=201)
    def post(self, body: NewAgent) -> NewAgentData:
        """Make an agent and its first token."""
        agent = members.create_agent(self.access, **dict(body))
        return {**member_data(self.access, agent.member), "token": agent.token.secret}
