import time

from django.core.management import CommandError
from django_typer.management import command

from tenancy.authz.actors import COMMAND_LINE
from tenancy.commandline.base import HubCommand, Json
from tenancy.outbox.actions import deliveries
from tenancy.outbox.actions.attempts import Attempt, settle
from tenancy.outbox.actions.mail import queue_test_mail
from tenancy.outbox.presenters import DELIVERY_COLUMNS, delivery_data, delivery_row
from tenancy.outbox.senders.mail import send


class Command(HubCommand):
    help = "Send a test mail, and list the mail that was sent."

    @command()
    def test(self, address: str, json: Json = False) -> None:
        """Send a test mail now, with no worker, and say what the mail server answered."""
        delivery, started = queue_test_mail(COMMAND_LINE, address, claimed=True), time.monotonic()
        outcome = send(delivery)
        settle([Attempt(delivery, outcome._replace(final=True), time.monotonic() - started)])
        if json:
            self.print_json(delivery_data(deliveries.delivery(COMMAND_LINE, delivery.id)))
        if outcome.error:
            raise CommandError(outcome.error)
        self.note(f"Sent to {address}.")

    @command("list")
    def list_(self, json: Json = False) -> None:
        """List the latest 50 mails, with what became of each."""
        latest = deliveries.deliveries(COMMAND_LINE, to=deliveries.MAIL).order_by("-created_at", "-id")[:50]
        self.print_rows(map(delivery_row, latest), DELIVERY_COLUMNS, json)
