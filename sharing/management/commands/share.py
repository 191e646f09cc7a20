from typing import Annotated

from django_typer.management import command
from typer import Argument

from sharing.actions import shares
from sharing.commandline import WorkbenchName, pick, room_named
from sharing.presenters import share_data, share_member_data
from tenancy import directory
from tenancy.authz.access import Access
from tenancy.commandline.base import Bench, HubCommand, Json

Receiver = Annotated[str, Argument(help="The receiving bench's slug or id.")]
Member = Annotated[str, Argument(help="An address, name or id.")]


def _incoming_id(access: Access, reference: str) -> str:
    return pick(reference, ((share.workbench_id, str(share.workbench)) for share in shares.incoming_shares(access)))


class Command(HubCommand):
    help = "Share workbenches between benches, and choose who goes in."

    @command("list")
    def list_(self, bench: Bench, json: Json = False) -> None:
        """List what a bench shares, and what is shared with it."""
        access = self.enter(bench)
        sides = (shares.outgoing_shares(access), shares.incoming_shares(access))
        rows = [share_data(share) for side in sides for share in side.order_by("created_at")]
        brief = [
            {
                **row,
                "from": row["owner"]["name"],
                "to": row["projectedTenant"]["name"],
                "members": [member["name"] for member in row["members"]] or None,
            }
            for row in rows
        ]
        self.print_rows(rows if json else brief, ["workbenchId", "name", "from", "to", "members"], json)

    @command()
    def create(self, bench: Bench, workbench: WorkbenchName, receiver: Receiver, json: Json = False) -> None:
        """Share one of a bench's workbenches. This lets nobody in."""
        share = shares.create_share(room_named(self.enter(bench), workbench), receiver=receiver)
        if json:
            self.print_json(share_data(share))
        self.note(f"Shared. Let someone in with: share add-member {share.receiver.slug} {share.workbench_id} ADDRESS")

    @command()
    def revoke(self, bench: Bench, workbench: WorkbenchName, receiver: Receiver) -> None:
        """Stop sharing a workbench."""
        shares.revoke_share(room_named(self.enter(bench), workbench), receiver)
        self.note("Revoked.")

    @command()
    def leave(self, receiver: Receiver, workbench: WorkbenchName) -> None:
        """Take a whole bench out of a workbench that is shared with it."""
        access = self.enter(receiver)
        shares.leave_share(access, _incoming_id(access, workbench))
        self.note("Left.")

    @command("add-member")
    def add_member(self, receiver: Receiver, workbench: WorkbenchName, member: Member, json: Json = False) -> None:
        """Let one of the receiving bench's members in."""
        access = self.enter(receiver)
        principal_id = directory.member_named(access, member).id
        added, _ = shares.add_share_member(access, _incoming_id(access, workbench), principal_id=principal_id)
        self.print_one(share_member_data(added), json)

    @command("remove-member")
    def remove_member(self, receiver: Receiver, workbench: WorkbenchName, member: Member) -> None:
        """Take one of the receiving bench's members out."""
        access = self.enter(receiver)
        shares.remove_share_member(access, _incoming_id(access, workbench), directory.member_named(access, member).id)
        self.note("Removed.")
