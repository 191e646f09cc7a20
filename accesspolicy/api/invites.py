from typing import Annotated

from pydantic import Field

from accesspolicy.joining import invites, inviting
from accesspolicy.joining.presenters import InviteData, NewInviteData, invite_data, new_invite_data
from tenancy.actions.group_members import MAX_GROUPS_OF_MEMBER
from tenancy.api.permissions import RoleName
from tenancy.errors import found
from tenancy.presenters import MembershipData, membership_data
from tenancy.rest.inputs import Body, Time
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import HubView, TenantView, endpoint


class NewInvite(Body):
    role: RoleName = "member"
    email: str | None = None
    name: str = ""
    max_uses: int = 1
    expires_at: Time | None = None
    send: bool = False
    app_id: str | None = None


class NewBenchInvite(NewInvite):
    group_ids: Annotated[list[str], Field(max_length=MAX_GROUPS_OF_MEMBER)] = []


class InviteToken(Body):
    token: str


class Invites(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[InviteData]:
        """List invites, newest first."""
        judge = invites.InviteJudge()
        rows = invites.invites_of(self.access)
        return page(rows, query, lambda invite: invite_data(invite, judge.state(invite)), newest_first=True)

    @endpoint(status=201)
    def post(self, body: NewBenchInvite) -> NewInviteData:
        """Make an invite link.

        The link and its token are shown once.
        """
        return new_invite_data(inviting.create_invite(self.access, **dict(body)))


class OneInvite(TenantView):
    @endpoint()
    def delete(self, invite_id: str) -> None:
        """Revoke an invite."""
        invites.revoke_invite(self.access, invite_id)


class InviteAcceptance(HubView):
    @endpoint()
    def post(self, body: InviteToken) -> MembershipData:
        """Accept an invite."""
        return membership_data(invites.accept_invite(self.actor, found(invites.invite_by_token(body.token))))
