from typing import Annotated

from typer import Argument, Option

from tenancy import audit
from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import HubCommand, Json
from tenancy.management.audit_filters import ActorId, Since, TargetId, Until, filters_from
from tenancy.presenters import audit_event_data


class Command(HubCommand):
    help = "Print the latest audit events, newest first."

    def handle(
        self,
        bench: Annotated[str | None, Argument(help="A bench's slug or id; the whole hub if left out.")] = None,
        limit: Annotated[int, Option(min=1)] = 50,
        since: Since = None,
        until: Until = None,
        actor_id: ActorId = None,
        target_id: TargetId = None,
        json: Json = False,
    ) -> None:
        events = audit.all_events(COMMAND_LINE) if bench is None else audit.events_of(self.enter(bench))
        events = filters_from(since, until, actor_id, target_id).apply(events)
        latest = list(events.order_by("-created_at", "-id")[:limit])
        if json:
            self.print_json([audit_event_data(event, to_operator=True) for event in latest])
        else:
            columns = ["created_at", "actor_label", "action", "target_label", "via_label", "ip"]
            self.print_rows(map(vars, latest), columns, json=False)
