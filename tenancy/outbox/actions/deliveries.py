"""Inspects and replays what is in the outbox."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from tenancy import audit
from tenancy.authz.actors import Actor
from tenancy.errors import Conflict, found
from tenancy.outbox.actions.webhooks import webhook
from tenancy.outbox.events import wake_up
from tenancy.outbox.models import Delivery, State
from tenancy.text.cleaning import clean_choice

# Stands for all mail wherever a webhook's id is asked for.
MAIL = "mail"


def deliveries(actor: Actor, *, to: str | None = None, state: str | None = None) -> QuerySet[Delivery]:
    actor.require_operator()
    rows = Delivery.objects.select_related("webhook", "event").defer("mail")
    if to is not None:
        rows = rows.filter(webhook=None if to == MAIL else webhook(actor, to))
    return rows.filter(state=clean_choice(state, State.values, field="state")) if state else rows


def delivery(actor: Actor, delivery_id: str) -> Delivery:
    return found(deliveries(actor).filter(id=delivery_id).first())


def _send_again(rows: QuerySet[Delivery]) -> int:
    transaction.on_commit(wake_up.set)
    replayable = rows.exclude(webhook=None, mail="")
    return replayable.update(state=State.PENDING, next_attempt_at=timezone.now(), failures=0)


@transaction.atomic
def replay(actor: Actor, delivery_id: str) -> Delivery:
    """Sends it again now, under the same id, with a fresh round of retries."""
    audit.record(actor, "delivery.replayed", delivery(actor, delivery_id))
    if not _send_again(Delivery.objects.filter(id=delivery_id)):
        raise Conflict("mail_already_sent", "This mail was sent, and its text is no longer kept.")
    return delivery(actor, delivery_id)


@transaction.atomic
def replay_failed(actor: Actor, *, to: str) -> int:
    """Replays all that gave up or await a retry, for when a receiver is back."""
    failing = deliveries(actor, to=to).filter(failures__gt=0).exclude(state=State.DELIVERED)
    example = failing.first()
    if example is None:
        return 0
    count = _send_again(failing)
    audit.record(actor, "delivery.replayed", example.webhook or example, after={"count": count})
    return count
