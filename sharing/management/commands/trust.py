from typing import Annotated

from django_typer.management import command
from typer import Argument, Option

from sharing.actions import trust
from sharing.presenters import trust_data
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.errors import Invalid, NotFound

Other = Annotated[str, Argument(help="The other bench's slug or id.")]
KeepShares = Annotated[bool, Option("--keep-shares", help="Keep the shares between the two, and only block new ones.")]


class Command(HubCommand):
    help = "Offer, accept, decline and withdraw trust between benches."

    @command("list")
    def list_(self, bench: Bench, json: Json = False) -> None:
        """List a bench's trust, and the offers that wait for it."""
        access = self.enter(bench)
        rows = (trust_data(access, row) for row in trust.connections(access).order_by("created_at"))
        self.print_rows(rows, ["targetSlug", "direction", "status"], json)

    @command()
    def add(
        self,
        bench: Bench,
        other: Other,
        direction: Annotated[str, Option(help="inbound, outbound or bilateral.")] = "bilateral",
        keep_shares: KeepShares = False,
        json: Json = False,
    ) -> None:
        """Offer or accept trust. It is mutual once each bench has added the other."""
        access = self.enter(bench)
        row, _ = trust.set_trust(access, target=other, direction=direction, keep_shares=keep_shares)
        data = trust_data(access, row)
        self.print_one(data, json)
        if data["status"] == "waiting":
            self.note(f"It becomes mutual with: trust add {data['targetSlug']} {access.tenant.slug}")

    @command()
    def decline(self, bench: Bench, other: Other) -> None:
        """Turn down the other bench's offer."""
        access = self.enter(bench)
        try:
            trust.decline_trust(access, other)
        except NotFound:
            raise Invalid("not_found", f"{access.tenant_name} has no offer from {other!r}.") from None
        self.note("Declined.")

    @command()
    def remove(self, bench: Bench, other: Other, keep_shares: KeepShares = False) -> None:
        """Withdraw trust, and end the shares between the two benches."""
        access = self.enter(bench)
        try:
            trust.withdraw_trust(access, other, keep_shares=keep_shares)
        except NotFound:
            raise Invalid("not_found", f"{access.tenant_name} has not offered trust to {other!r}.") from None
        self.note("Withdrawn.")
