from typing import Annotated

from typer import Argument, Option

from tenancy.audit.product import record_product_event
from tenancy.commandline.base import Bench, HubCommand, Json
from tenancy.errors import Invalid
from tenancy.presenters import audit_event_data
from tenancy.text.json import loads


class Command(HubCommand):
    help = "Record an event of your own product in a bench's audit log, and print its id."

    def handle(
        self,
        bench: Bench,
        action: Annotated[str, Argument(help="Such as invoice.paid.")],
        target_type: Annotated[str, Option()],
        target_id: Annotated[str, Option()],
        target_label: Annotated[str, Option()],
        user_id: Annotated[str | None, Option(help="The account of the member who acted.")] = None,
        data: Annotated[str, Option(help="A JSON object.")] = "{}",
        json: Json = False,
    ) -> None:
        facts = loads(data.encode())
        if not isinstance(facts, dict):
            raise Invalid("invalid", "data must be a JSON object.", field="data")
        target = {"target_type": target_type, "target_id": target_id, "target_label": target_label}
        event = record_product_event(self.enter(bench), action, user_id=user_id, data=facts or None, **target)
        self.print_bare(event.id, audit_event_data(event), json)
