from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from accesspolicy.actions import members
from tenancy import directory
from tenancy.actions.accounts import account_by_address
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.db.rows import MemberRow
from tenancy.models import Role, Status
from tenancy.presenters import member_data, member_presenter
from tenancy.text.cleaning import clean_choice

Member = Annotated[str, Argument(help="An address, name or id.")]


class Command(HubCommand):
    help = "List, add, change and remove a bench's members and agents."

    @command("list")
    def list_(
        self, bench: Bench, search: str = "", role: str | None = None, status: str | None = None, json: Json = False
    ) -> None:
        """List members."""
        access = self.enter(bench)
        rows = directory.members(
            access,
            search=search,
            role=role and clean_choice(role, Role.values, field="role"),
            status=status and clean_choice(status, Status.values, field="status"),
        ).order_by("created_at")
        light = map(MemberRow._make, rows.values_list(*MemberRow.columns()))
        self.print_rows(map(member_presenter(access), light), ["id", "name", "email", "role", "status"], json)

    @command()
    def add(self, bench: Bench, email: str, role: str = "member", json: Json = False) -> None:
        """Add someone who has an account, with no invite."""
        access = self.enter(bench)
        member = members.add_member(access, user_id=account_by_address(COMMAND_LINE, email).id, role=role)
        self.print_one(member_data(access, member), json)

    @command("add-agent")
    def add_agent(self, bench: Bench, name: str, role: str = "member", json: Json = False) -> None:
        """Make an agent, and print its token."""
        access = self.enter(bench)
        agent = members.create_agent(access, name=name, role=role)
        self.print_bare(agent.token.secret, {**member_data(access, agent.member), "token": agent.token.secret}, json)

    @command()
    def update(
        self,
        bench: Bench,
        member: Member,
        role: str | None = None,
        status: Annotated[str | None, Option(help="active or suspended.")] = None,
        json: Json = False,
    ) -> None:
        """Change a member's role or status."""
        access = self.enter(bench)
        changed = members.update_member(access, directory.member_named(access, member).id, role=role, status=status)
        self.print_one(member_data(access, changed), json)

    @command()
    def remove(
        self,
        bench: Bench,
        member: Member,
        cascade: Annotated[bool, Option("--cascade", help="Remove them from the benches below too.")] = False,
        keep_agent_tokens: Annotated[
            bool, Option("--keep-agent-tokens", help="Keep the agent tokens that they were shown.")
        ] = False,
    ) -> None:
        """Remove a member."""
        access = self.enter(bench)
        principal_id = directory.member_named(access, member).id
        removed = members.remove_member(access, principal_id, cascade=cascade, keep_agent_tokens=keep_agent_tokens)
        self.note(f"Removed {removed.audit_label}.")
        if below := [row.tenant.slug for row in members.memberships_below(access, principal_id)]:
            self.note(f"They are still a member of: {', '.join(below)}.")
