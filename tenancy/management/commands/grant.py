from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from tenancy import directory
from tenancy.actions import grants
from tenancy.commandline.base import Bench, Expiry, HubCommand, Json
from tenancy.presenters import grant_data


class Command(HubCommand):
    help = "Add, list and delete a bench's grants."

    @command()
    def add(
        self,
        bench: Bench,
        effect: Annotated[str, Argument(help="allow or deny.")],
        action: str,
        resource: str,
        role: Annotated[str | None, Option(help="For every admin, or every member.")] = None,
        member: Annotated[str | None, Option(help="For one member: an address, name or id.")] = None,
        expires: Expiry = None,
        json: Json = False,
    ) -> None:
        """Allow or deny an action on a resource. `*` matches any run of characters."""
        access = self.enter(bench)
        grant = grants.create_grant(
            access,
            effect=effect,
            action=action,
            resource=resource,
            role=role,
            principal_id=None if member is None else directory.member_named(access, member).id,
            expires_at=expires,
        )
        self.print_one(grant_data(grant), json)

    @command("list")
    def list_(self, bench: Bench, json: Json = False) -> None:
        """List grants."""
        rows = (
            {**grant_data(grant), "for": grant.principal.audit_label if grant.principal else f"all {grant.role}s"}
            for grant in grants.grants_of(self.enter(bench)).order_by("created_at")
        )
        self.print_rows(rows, ["id", "for", "effect", "action", "resource", "expiresAt"], json)

    @command()
    def delete(self, bench: Bench, grant_id: str) -> None:
        """Delete a grant by the id that `grant list` shows."""
        grants.delete_grant(self.enter(bench), grant_id)
        self.note("Deleted.")
