"""Lets an operator try the mail settings."""

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.utils import timezone

from tenancy import audit
from tenancy.authz.actors import Actor
from tenancy.errors import Invalid
from tenancy.outbox.actions.attempts import LEASE
from tenancy.outbox.events import queue
from tenancy.outbox.mail import as_delivery
from tenancy.outbox.models import Delivery
from tenancy.text.addresses import normal_address


@transaction.atomic
def queue_test_mail(actor: Actor, to: str, *, claimed: bool = False) -> Delivery:
    """`claimed` keeps workers off it, for a caller that makes the attempt itself."""
    actor.require_operator()
    address = normal_address(to)
    if address is None:
        raise Invalid("invalid_email", "Enter an email address, such as you@example.com.", field="to")
    text = f"An operator of {settings.HUB.base_url} sent this to see that the hub's mail arrives."
    delivery = as_delivery(EmailMessage("[Workbench] Test mail", text, to=[address]))
    if claimed:
        delivery.attempts, delivery.next_attempt_at = 1, timezone.now() + LEASE
    queue([delivery])
    audit.record(actor, "delivery.mail_tested", delivery, after={"to": address})
    return delivery
