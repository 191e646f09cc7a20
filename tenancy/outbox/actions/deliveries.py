"""Inspects and replays what is in the outbox."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from tenancy import audit, directory
from tenancy.authz.access import Access
from tenancy.authz.gate import ask_about
from tenancy.db.sql import among
from tenancy.errors import Conflict, found
from tenancy.outbox.actions.webhooks import Manager, webhook, webhooks
from tenancy.outbox.events import wake_up_for
from tenancy.outbox.models import Delivery, State
from tenancy.text.cleaning import clean_choice

# Stands for all mail wherever a webhook's id is asked for.
MAIL = "mail"


def _readable_benches(access: Access, rows: QuerySet[Delivery]) -> list[str]:
    """Of those whose events are among the rows. Another owner's webhook may hear from more than this one may read."""
    own = directory.own_memberships(access.actor).exclude(tenant_id=access.tenant_id)
    below = own.filter(tenant_id__in=rows.values("tenant_id")).values_list("tenant_id", flat=True)
    asked = (access_to for tenant_id in below for access_to in ask_about([(access.actor.credential, tenant_id)]))
    return [access.tenant_id, *(one.tenant_id for one in asked if one and not one.unmet and one.can_see("audit"))]


def deliveries(by: Manager, *, to: str | None = None, state: str | None = None) -> QuerySet[Delivery]:
    hooks, rows = webhooks(by), Delivery.objects.all()
    if isinstance(by, Access):
        rows = rows.filter(webhook_id__in=list(hooks.values_list("id", flat=True)))
        rows = rows if by.actor.operator else rows.filter(tenant_id__in=among(_readable_benches(by, rows)))
    else:
        rows = rows.exclude(webhook__of_bench=True)
    rows = rows.select_related("webhook", "event").defer("mail")
    if to is not None:
        rows = rows.filter(webhook=None if to == MAIL else webhook(by, to))
    return rows.filter(state=clean_choice(state, State.values, field="state")) if state else rows


def delivery(by: Manager, delivery_id: str) -> Delivery:
    return found(deliveries(by).filter(id=delivery_id).first())


def _send_again(by: Manager, rows: QuerySet[Delivery]) -> int:
    transaction.on_commit(wake_up_for(of_bench=isinstance(by, Access)).set)
    replayable = rows.exclude(webhook=None, mail="")
    return replayable.update(state=State.PENDING, next_attempt_at=timezone.now(), failures=0)


@transaction.atomic
def replay(by: Manager, delivery_id: str) -> Delivery:
    """Sends it again now, under the same id, with a fresh round of retries."""
    audit.record(by, "delivery.replayed", delivery(by, delivery_id))
    if not _send_again(by, Delivery.objects.filter(id=delivery_id)):
        raise Conflict("mail_already_sent", "This mail was sent, and its text is no longer kept.")
    return delivery(by, delivery_id)


@transaction.atomic
def replay_failed(by: Manager, *, to: str | None) -> int:
    """Replays all that gave up or await a retry, for when a receiver is back."""
    failing = deliveries(by, to=to).filter(failures__gt=0).exclude(state=State.DELIVERED)
    example = failing.first()
    if example is None:
        return 0
    count = _send_again(by, failing)
    audit.record(by, "delivery.replayed", example.webhook or example, after={"count": count})
    return count
