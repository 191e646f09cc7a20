from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from tenancy import directory
from tenancy.actions import group_members, groups
from tenancy.authz.access import Access
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.presenters import group_data, member_presenter

GroupName = Annotated[str, Argument(help="The group's name or id.")]
Members = Annotated[list[str], Argument(help="Addresses, names or ids.")]
Yes = Annotated[bool, Option("--yes", help="Go ahead although it ends memberships in the benches below.")]
_INHERIT = "Whether every bench below gets it, to fill with its own members."


def _places(access: Access, group: str, members: list[str]) -> list[group_members.Place]:
    group_id = groups.group_named(access, group).id
    return [group_members.Place(group_id, directory.member_named(access, member).id) for member in members]


class Command(HubCommand):
    help = "Make groups, and choose who is in them. `grant add --group` says what one may do."

    @command()
    def create(
        self,
        bench: Bench,
        name: str,
        description: str = "",
        inherit: Annotated[bool, Option("--inherit", help=_INHERIT)] = False,
        json: Json = False,
    ) -> None:
        """Make a group."""
        access = self.enter(bench)
        made = groups.create_group(access, name=name, description=description, inherit=inherit)
        self.print_one(group_data(made, access.tenant_id), json)

    @command("list")
    def list_(self, bench: Bench, json: Json = False) -> None:
        """List a bench's groups, inherited ones too."""
        access = self.enter(bench)
        rows = (
            {**group_data(group, access.tenant_id), "definedIn": group.tenant.slug}
            for group in groups.groups_of(access).select_related("tenant").order_by("folded_name", "id")
        )
        self.print_rows(rows, ["id", "name", "definedIn", "inherit", "description"], json)

    @command()
    def update(
        self,
        bench: Bench,
        group: GroupName,
        name: str | None = None,
        description: str | None = None,
        inherit: Annotated[bool | None, Option("--inherit/--no-inherit", help=_INHERIT)] = None,
        yes: Yes = False,
        json: Json = False,
    ) -> None:
        """Change one of the bench's own groups."""
        access = self.enter(bench)
        group_id = groups.group_named(access, group).id
        changed = groups.update_group(
            access, group_id, name=name, description=description, inherit=inherit, confirmed=yes
        )
        self.print_one(group_data(changed, access.tenant_id), json)

    @command()
    def delete(self, bench: Bench, group: GroupName, yes: Yes = False) -> None:
        """Delete one of the bench's own groups, with its grants."""
        access = self.enter(bench)
        groups.delete_group(access, groups.group_named(access, group).id, confirmed=yes)
        self.note("Deleted.")

    @command()
    def members(self, bench: Bench, group: GroupName, json: Json = False) -> None:
        """List the bench's members of a group."""
        access = self.enter(bench)
        rows = group_members.members_of(access, groups.group_named(access, group).id).order_by("created_at", "id")
        members = map(member_presenter(access), map(group_members.member_in, rows))
        self.print_rows(members, ["id", "name", "email", "role", "status"], json)

    @command()
    def add(self, bench: Bench, group: GroupName, members: Members) -> None:
        """Put people or agents in a group."""
        access = self.enter(bench)
        group_members.change_places(access, add=_places(access, group, members))
        self.note("Added.")

    @command()
    def remove(self, bench: Bench, group: GroupName, members: Members) -> None:
        """Take members out of a group."""
        access = self.enter(bench)
        group_members.change_places(access, remove=_places(access, group, members))
        self.note("Taken out.")
