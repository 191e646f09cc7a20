from tenancy.actions import group_members, groups
from tenancy.presenters import GroupData, MemberData, group_data, member_presenter
from tenancy.rest.inputs import Body, Confirmation
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import TenantView, endpoint


class GroupQuery(PageQuery):
    q: str = ""


class NewGroup(Body):
    name: str
    description: str = ""
    inherit: bool = False


class GroupChanges(Body):
    name: str | None = None
    description: str | None = None
    inherit: bool | None = None


class Groups(TenantView):
    @endpoint()
    def get(self, query: GroupQuery) -> Page[GroupData]:
        """List groups, inherited ones too."""
        return page(groups.groups_of(self.access, query.q), query, lambda row: group_data(row, self.access.tenant_id))

    @endpoint(status=201)
    def post(self, body: NewGroup) -> GroupData:
        """Make a group.

        With `inherit`, it appears in every bench below, and each fills it with its own members.
        """
        return group_data(groups.create_group(self.access, **dict(body)), self.access.tenant_id)


class OneGroup(TenantView):
    @endpoint()
    def get(self, group_id: str) -> GroupData:
        """Read a group."""
        return group_data(groups.group(self.access, group_id), self.access.tenant_id)

    @endpoint()
    def patch(self, group_id: str, body: GroupChanges, query: Confirmation) -> GroupData:
        """Change one of the bench's own groups.

        Turning `inherit` off ends its memberships in the benches below. If there are any, it takes `confirm`.
        """
        changed = groups.update_group(self.access, group_id, **dict(body), confirmed=query.confirm)
        return group_data(changed, self.access.tenant_id)

    @endpoint()
    def delete(self, group_id: str, query: Confirmation) -> None:
        """Delete one of the bench's own groups, with its grants.

        If it has members in the benches below, it takes `confirm`.
        """
        groups.delete_group(self.access, group_id, confirmed=query.confirm)


class GroupMembers(TenantView):
    @endpoint()
    def get(self, group_id: str, query: PageQuery) -> Page[MemberData]:
        """List this bench's members of a group."""
        rows, present = group_members.members_of(self.access, group_id), member_presenter(self.access)
        return page(rows, query, lambda row: present(group_members.member_in(row)))


class GroupMember(TenantView):
    @endpoint()
    def put(self, group_id: str, principal_id: str) -> None:
        """Put a person or an agent in a group. It is safe to repeat."""
        group_members.add_to_group(self.access, group_id, principal_id)

    @endpoint()
    def delete(self, group_id: str, principal_id: str) -> None:
        """Take a member out of a group. It is safe to repeat."""
        group_members.remove_from_group(self.access, group_id, principal_id)
