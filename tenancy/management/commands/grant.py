from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from tenancy import directory
from tenancy.actions import grants, groups
from tenancy.commandline.base import Bench, Expiry, HubCommand, Json
from tenancy.models import Grant
from tenancy.presenters import grant_data


def _holder(grant: Grant) -> str:
    if grant.group:
        return f"group {grant.group}"
    return grant.principal.audit_label if grant.principal else f"all {grant.role}s"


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
        group: Annotated[str | None, Option(help="For a group: its name or id.")] = None,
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
            group_id=None if group is None else groups.group_named(access, group).id,
            expires_at=expires,
        )
        self.print_one(grant_data(grant), json)

    @command("list")
    def list_(
        self,
        bench: Bench,
        group: Annotated[str | None, Option(help="Only this group's, which may be inherited.")] = None,
        json: Json = False,
    ) -> None:
        """List grants."""
        access = self.enter(bench)
        listed = grants.grants_of(access, None if group is None else groups.group_named(access, group).id)
        rows = ({**grant_data(grant), "for": _holder(grant)} for grant in listed.order_by("created_at"))
        self.print_rows(rows, ["id", "for", "effect", "action", "resource", "expiresAt"], json)

    @command()
    def delete(self, bench: Bench, grant_id: str) -> None:
        """Delete a grant by the id that `grant list` shows."""
        grants.delete_grant(self.enter(bench), grant_id)
        self.note("Deleted.")
