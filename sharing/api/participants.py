from accesspolicy.api.invites import NewInvite
from accesspolicy.joining.invites import InviteJudge
from accesspolicy.joining.presenters import InviteData, NewInviteData, invite_data, new_invite_data
from sharing.actions import participants
from sharing.api.base import OwnRoomView
from sharing.gate import ACTING_KINDS, open_conversation, own_room
from sharing.presenters import ParticipantData, participant_data
from tenancy.api.permissions import RoleName
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import TenantView, endpoint


class NewParticipant(Body):
    principal_id: str
    role: RoleName = "member"


class Participants(OwnRoomView):
    @endpoint()
    def get(self, workbench_id: str, query: PageQuery) -> Page[ParticipantData]:
        """List participants."""
        return page(participants.participants(self.room), query, participant_data)

    @endpoint(status=201)
    def post(self, workbench_id: str, body: NewParticipant) -> ParticipantData:
        """Add a member of the owning bench, or raise their role."""
        return participant_data(participants.add_participant(self.room, **dict(body)))


class OneParticipant(TenantView):
    tenant_kinds = ACTING_KINDS

    @endpoint()
    def delete(self, workbench_id: str, principal_id: str) -> None:
        """Remove a participant, or leave."""
        if (self.access.tenant_id, self.access.principal_id) == (workbench_id, principal_id):
            participants.leave_as_guest(open_conversation(self.access, workbench_id))
        else:
            participants.remove_participant(own_room(self.access, workbench_id), principal_id)


class WorkbenchInvites(OwnRoomView):
    @endpoint()
    def get(self, workbench_id: str, query: PageQuery) -> Page[InviteData]:
        """List a workbench's invites, newest first."""
        judge, rows = InviteJudge(), participants.invites_of(self.room)
        return page(rows, query, lambda invite: invite_data(invite, judge.state(invite)), newest_first=True)

    @endpoint(status=201)
    def post(self, workbench_id: str, body: NewInvite) -> NewInviteData:
        """Invite a guest to this workbench alone."""
        return new_invite_data(participants.create_invite(self.room, **dict(body)))


class WorkbenchInvite(OwnRoomView):
    @endpoint()
    def delete(self, workbench_id: str, invite_id: str) -> None:
        """Revoke a workbench's invite."""
        participants.revoke_invite(self.room, invite_id)
