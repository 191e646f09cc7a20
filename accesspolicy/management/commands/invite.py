from typing import Annotated

from django_typer.management import command
from typer import Option

from accesspolicy.joining import invites, inviting
from accesspolicy.joining.presenters import invite_data, new_invite_data
from tenancy.actions.groups import group_named
from tenancy.commandline.base import Bench, Expiry, HubCommand, Json


class Command(HubCommand):
    help = "Make, list and revoke invite links."

    @command()
    def create(
        self,
        bench: Bench,
        role: str = "member",
        email: Annotated[str | None, Option(help="The only address that can use it.")] = None,
        name: Annotated[str, Option(help="Fills the person's signup form.")] = "",
        group: Annotated[list[str] | None, Option(help="A group to put them in. Repeat it for more.")] = None,
        max_uses: int = 1,
        expires: Expiry = None,
        send: Annotated[bool, Option("--send", help="Also mail the link.")] = False,
        app: Annotated[str | None, Option(help="The id of the app in which it ends, if several have a home.")] = None,
        json: Json = False,
    ) -> None:
        """Make an invite and print its link, once."""
        access = self.enter(bench)
        group_ids = [group_named(access, each).id for each in group or ()]
        new = inviting.create_invite(
            access,
            role=role,
            email=email,
            name=name,
            group_ids=group_ids,
            max_uses=max_uses,
            expires_at=expires,
            send=send,
            app_id=app,
        )
        self.print_bare(new.url, new_invite_data(new), json)

    @command("list")
    def list_(self, bench: Bench, json: Json = False) -> None:
        """List invites."""
        judge = invites.InviteJudge()
        rows = (
            invite_data(row, judge.state(row)) for row in invites.invites_of(self.enter(bench)).order_by("created_at")
        )
        self.print_rows(rows, ["id", "email", "name", "role", "status", "uses", "maxUses", "expiresAt"], json)

    @command()
    def revoke(self, bench: Bench, invite_id: str) -> None:
        """Revoke an invite by the id that `invite list` shows."""
        invites.revoke_invite(self.enter(bench), invite_id)
        self.note("Revoked.")
