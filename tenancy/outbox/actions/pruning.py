"""Bounds what the outbox keeps."""

from datetime import timedelta
from typing import Any

from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from tenancy.outbox.models import Announcement, Backlog, Delivery, Payload, State, Webhook

RETENTION = timedelta(days=30)
# Of the operator's webhooks' deliveries that succeeded, in equal shares.
MAX_DELIVERED = 100_000
KEPT_PER_BENCH_WEBHOOK = 200
BATCH = 1000


def prune() -> None:
    cutoff = timezone.now() - RETENTION
    taking = Webhook.objects.filter(paused=False)
    on_its_way = Q(state=State.PENDING) & (Q(webhook=None) | Q(webhook__in=taking))
    _delete(Delivery.objects.filter(created_at__lt=cutoff).exclude(on_its_way))
    _delete(Backlog.objects.filter(created_at__lt=cutoff).exclude(webhook__in=taking.filter(failing=False)))
    # All that stems from an event has the event's time. In the order in which events move, so that none is missed.
    holders = (Announcement.objects.all(), Backlog.objects.all(), Delivery.objects.all())
    oldest = [rows.aggregate(oldest=Min("created_at"))["oldest"] or cutoff for rows in holders]
    _delete(Payload.objects.filter(created_at__lt=min(cutoff, *oldest)))


def trim(most: int = MAX_DELIVERED) -> None:
    webhook_ids = list(Webhook.objects.filter(of_bench=False).values_list("id", flat=True))
    shares = {webhook_id: most // len(webhook_ids) for webhook_id in webhook_ids}
    delivered = Delivery.objects.filter(state=State.DELIVERED)
    of_benches = delivered.filter(webhook__of_bench=True).values("webhook_id").annotate(count=Count("id"))
    over = of_benches.filter(count__gt=KEPT_PER_BENCH_WEBHOOK).values_list("webhook_id", flat=True)
    for webhook_id, keep in (shares | dict.fromkeys(over, KEPT_PER_BENCH_WEBHOOK)).items():
        _delete(delivered.filter(webhook_id=webhook_id).order_by("-created_at", "-id"), keep=keep)


def _delete(rows: QuerySet[Any], keep: int = 0) -> None:
    # In batches, since on SQLite one long statement would hold up every other change.
    while batch := list(rows.values_list("pk", flat=True)[keep : keep + BATCH]):
        rows.filter(pk__in=batch).delete()
