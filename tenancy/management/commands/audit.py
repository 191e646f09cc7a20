from typing import Annotated

from typer import Argument, Option

from tenancy import audit
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import HubCommand, Json
from tenancy.presenters import audit_event_data


class Command(HubCommand):
    help = "Print the latest audit events, newest first."

    def handle(
        self,
        bench: Annotated[str | None, Argument(help="A bench's slug or id; the whole hub if left out.")] = None,
        limit: Annotated[int, Option(min=1)] = 50,
        json: Json = False,
    ) -> None:
        events = audit.all_events(COMMAND_LINE) if bench is None else audit.events_of(self.enter(bench))
        latest = events.order_by("-created_at", "-id")[:limit]
        if json:
            self.print_json([audit_event_data(event) for event in latest])
        else:
            columns = ["created_at", "actor_label", "action", "target_label", "via_label"]
            self.print_rows(latest.values(*columns), columns, json=False)
