from typing import Literal

from rest_framework.request import Request

from sharing.actions import workbenches
from sharing.api.base import OwnRoomView, made_or_found
from sharing.chat import settings
from sharing.chat.listing import WorkbenchData, describe_one, room_page
from sharing.chat.settings import SettingsData
from sharing.gate import ACTING_KINDS, conversations, managed_rooms, open_conversation, own_room
from tenancy.errors import NotFound
from tenancy.models import Kind
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery
from tenancy.rest.views import TenantView, endpoint

VisibilityName = Literal["bench", "members"]


class NewWorkbench(Body):
    name: str
    visibility: VisibilityName | None = None


class NewDm(Body):
    principal_id: str
    host_agent_id: str | None = None


class NewWorkbenchSettings(Body):
    name: str | None = None
    purpose: str | None = None
    pinned: bool | None = None
    visibility: VisibilityName | None = None


class NewOwningBench(Body):
    new_parent_tenant_id: str


class WorkbenchQuery(PageQuery):
    managed: bool = False


class Workbenches(TenantView):
    tenant_kinds = ACTING_KINDS

    def admit(self, request: Request) -> None:
        super().admit(request)
        # A workbench acts only for its guests, and only to list itself.
        if self.access.tenant.kind != Kind.BENCH and (request.method == "POST" or not conversations(self.access)):
            raise NotFound

    @endpoint()
    def get(self, query: WorkbenchQuery) -> Page[WorkbenchData]:
        """List the workbenches and DMs that you can open.

        With `managed=true`, list the workbenches that you manage, whether or not you can open them.
        """
        return room_page(managed_rooms(self.access) if query.managed else conversations(self.access), query)

    @endpoint(status=201)
    def post(self, body: NewWorkbench) -> WorkbenchData:
        """Make a workbench."""
        return describe_one(workbenches.create_workbench(self.access, **dict(body)))


class Dms(TenantView):
    @endpoint(status=201, or_found=True)
    def post(self, body: NewDm) -> WorkbenchData:
        """Open a DM with another member.

        Answers 200 if the two of you have one already.
        """
        dm, created = workbenches.open_dm(self.access, **dict(body))
        return made_or_found(describe_one(dm), created)


class OneWorkbench(TenantView):
    tenant_kinds = ACTING_KINDS

    @endpoint()
    def get(self, workbench_id: str) -> WorkbenchData:
        """Describe a workbench or DM that you can open."""
        return describe_one(open_conversation(self.access, workbench_id))

    @endpoint()
    def delete(self, workbench_id: str) -> None:
        """Delete a workbench and its conversation."""
        room = own_room(self.access, workbench_id)
        workbenches.delete_workbench(room)


class WorkbenchSettings(OwnRoomView):
    @endpoint()
    def get(self, workbench_id: str) -> SettingsData:
        """Read a workbench's settings."""
        return settings.settings_of(self.room)

    @endpoint()
    def patch(self, workbench_id: str, body: NewWorkbenchSettings) -> SettingsData:
        """Change a workbench's settings."""
        return settings.update_settings(self.room, **dict(body))


class WorkbenchMove(OwnRoomView):
    @endpoint()
    def post(self, workbench_id: str, body: NewOwningBench) -> WorkbenchData:
        """Move a workbench to another bench that you own.

        This ends its shares and invites, and drops the participants who are not in that bench.
        """
        return describe_one(workbenches.move_workbench(self.room, new_parent=body.new_parent_tenant_id))
