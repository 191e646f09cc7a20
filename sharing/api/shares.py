from sharing.actions import shares
from sharing.api.base import OwnRoomView, made_or_found
from sharing.presenters import ShareData, ShareMemberData, share_data, share_member_data
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import TenantView, endpoint


class NewShare(Body):
    projected_tenant_id: str


class NewShareMember(Body):
    principal_id: str


class Shares(OwnRoomView):
    @endpoint()
    def get(self, workbench_id: str, query: PageQuery) -> Page[ShareData]:
        """List a workbench's shares, and who has access through each."""
        return page(shares.shares_of(self.room), query, share_data)

    @endpoint(status=201)
    def post(self, workbench_id: str, body: NewShare) -> ShareData:
        """Share a workbench with a trusted bench.

        This lets nobody in: that bench chooses its share members.
        """
        return share_data(shares.create_share(self.room, receiver=body.projected_tenant_id))


class OneShare(OwnRoomView):
    @endpoint()
    def delete(self, workbench_id: str, other_id: str) -> None:
        """Revoke a share."""
        shares.revoke_share(self.room, other_id)


class IncomingShares(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[ShareData]:
        """List the workbenches that other benches share with this one."""
        return page(shares.incoming_shares(self.access), query, share_data)


class IncomingShare(TenantView):
    @endpoint()
    def delete(self, workbench_id: str) -> None:
        """Leave a shared workbench, for the whole bench."""
        shares.leave_share(self.access, workbench_id)


class ShareMembers(TenantView):
    @endpoint()
    def get(self, workbench_id: str, query: PageQuery) -> Page[ShareMemberData]:
        """List whom this bench lets into a shared workbench."""
        return page(shares.share_members(self.access, workbench_id), query, share_member_data)

    @endpoint(status=201, or_found=True)
    def post(self, workbench_id: str, body: NewShareMember) -> ShareMemberData:
        """Let one of this bench's members into a shared workbench.

        Answers 200 if they were in already.
        """
        member, created = shares.add_share_member(self.access, workbench_id, principal_id=body.principal_id)
        return made_or_found(share_member_data(member), created)


class OneShareMember(TenantView):
    @endpoint()
    def delete(self, workbench_id: str, principal_id: str) -> None:
        """Take a member out of a shared workbench, or leave it yourself."""
        shares.remove_share_member(self.access, workbench_id, principal_id)
