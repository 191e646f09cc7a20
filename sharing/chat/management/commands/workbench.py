from typing import Annotated

from django_typer.management import command
from typer import Option

from sharing.actions.participants import active_member
from sharing.actions.workbenches import create_workbench
from sharing.chat.listing import describe_one, liveliest
from sharing.gate import managed_rooms
from tenancy import directory
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.errors import Invalid
from tenancy.models import Membership


class Command(HubCommand):
    help = "List and make workbenches. No command shows a DM or reads a conversation."

    @command("list")
    def list_(self, bench: Bench, json: Json = False) -> None:
        """List the workbenches that a bench owns."""
        rooms = managed_rooms(self.enter(bench))
        rows = sorted(liveliest(rooms, 0, len(rooms)), key=lambda row: row["name"])
        self.print_rows(rows, ["id", "name", "visibility", "pinned"], json)

    @command()
    def create(
        self,
        bench: Bench,
        name: str,
        owner: Annotated[str | None, Option(help="The member who will own it. By default, the bench's owner.")] = None,
        visibility: Annotated[str | None, Option(help="bench or members.")] = None,
        json: Json = False,
    ) -> None:
        """Make a workbench, and print its id."""
        access = self.enter(bench)
        member: Membership | None
        if owner:
            member = active_member(access, directory.member_named(access, owner).id)
        else:
            member = directory.members(access, role="owner", status="active").order_by("created_at").first()
        if member is None or member.user is None:
            raise Invalid(
                "owner_required", "A workbench needs a person of this bench to own it. Name one with --owner."
            )
        room = create_workbench(access, name=name, visibility=visibility, owner=member.user)
        self.print_bare(room.id, describe_one(room), json)
