from typing import Annotated

from django_typer.management import command
from typer import Option

from tenancy.audit.catalogue import event_types
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import HubCommand, Json
from tenancy.errors import Invalid
from tenancy.outbox.actions import deliveries, webhooks
from tenancy.outbox.presenters import (
    DELIVERY_COLUMNS,
    delivery_data,
    delivery_row,
    webhook_data,
    webhook_with_secret_data,
)

Events = Annotated[list[str] | None, Option("--event", help="Such as member.joined or 'member.*'. Repeat it for more.")]
Of = Annotated[str | None, Option("--of", help="A bench's slug or id: its own webhooks, and not the operator's.")]


class Command(HubCommand):
    help = "Subscribe URLs to events, and inspect and replay deliveries."

    def manager(self, owner: str | None) -> webhooks.Manager:
        return COMMAND_LINE if owner is None else self.enter(owner)

    @command()
    def create(
        self,
        url: str,
        events: Events = None,
        bench: Annotated[str | None, Option(help="Only events of this bench and all under it.")] = None,
        name: str = "",
        json: Json = False,
        owner: Of = None,
    ) -> None:
        """Subscribe a URL, by default to everything, and print its signing secret, once."""
        if bench and owner:
            raise Invalid("invalid", "Give --bench or --of, and not both.")
        new = webhooks.create_webhook(self.manager(owner), url=url, events=events or ["*"], name=name, tenant_id=bench)
        self.note(f"Made {new.webhook.id}.")
        self.print_bare(new.secret, webhook_with_secret_data(*new), json)

    @command("list")
    def list_(self, json: Json = False, owner: Of = None) -> None:
        """List webhooks."""
        hooks = webhooks.webhooks(self.manager(owner)).order_by("created_at")
        rows = ({**webhook_data(hook), "bench": hook.tenant.slug if hook.tenant else None} for hook in hooks)
        self.print_rows(rows, ["id", "name", "url", "events", "bench", "status"], json)

    @command()
    def types(self, json: Json = False) -> None:
        """List the types of event."""
        self.print_rows(({"type": name} for name in event_types()), ["type"], json)

    @command()
    def update(
        self,
        webhook_id: str,
        url: str | None = None,
        events: Events = None,
        name: str | None = None,
        paused: Annotated[bool | None, Option("--pause/--resume", help="While paused, deliveries wait.")] = None,
        json: Json = False,
        owner: Of = None,
    ) -> None:
        """Change, pause or resume a webhook."""
        hook = webhooks.update_webhook(
            self.manager(owner), webhook_id, url=url, events=events or None, name=name, paused=paused
        )
        self.print_one(webhook_data(hook), json)

    @command("rotate-secret")
    def rotate_secret(self, webhook_id: str, json: Json = False, owner: Of = None) -> None:
        """Print a new signing secret. The old one also signs for 24 hours."""
        new = webhooks.rotate_secret(self.manager(owner), webhook_id)
        self.print_bare(new.secret, webhook_with_secret_data(*new), json)

    @command()
    def delete(self, webhook_id: str, owner: Of = None) -> None:
        """Delete a webhook and its deliveries."""
        webhooks.delete_webhook(self.manager(owner), webhook_id)
        self.note("Deleted.")

    @command()
    def test(self, webhook_id: str, json: Json = False, owner: Of = None) -> None:
        """Queue a webhook.test event, and print its delivery's id."""
        delivery = webhooks.send_test(self.manager(owner), webhook_id)
        self.print_bare(delivery.id, delivery_data(delivery), json)

    @command("deliveries")
    def deliveries_(
        self,
        to: Annotated[str | None, Option(help="A webhook's id, or mail.")] = None,
        state: Annotated[str | None, Option(help="pending, delivered or failed.")] = None,
        limit: Annotated[int, Option(min=1, max=100_000)] = 50,
        json: Json = False,
        owner: Of = None,
    ) -> None:
        """List deliveries, newest first."""
        latest = deliveries.deliveries(self.manager(owner), to=to, state=state).order_by("-created_at", "-id")[:limit]
        self.print_rows(map(delivery_row, latest), DELIVERY_COLUMNS, json)

    @command()
    def replay(self, delivery_id: str, owner: Of = None) -> None:
        """Send one delivery again."""
        deliveries.replay(self.manager(owner), delivery_id)
        self.note("Queued.")

    @command("replay-failed")
    def replay_failed(self, to: Annotated[str, Option(help="A webhook's id, or mail.")], owner: Of = None) -> None:
        """Send again all that failed for one receiver."""
        self.note(f"Queued {deliveries.replay_failed(self.manager(owner), to=to):,}.")
