"""Whether mail and webhooks get through."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from tenancy.outbox.models import Announcement, Delivery, State, Webhook
from tenancy.outbox.patterns import correction
from tenancy.outbox.presenters import last_error, receiver_label
from tenancy.outbox.senders.mail import outcome_of
from tenancy.outbox.senders.mail_backends import mail_server
from workbench.operations.findings import Finding, Level, finding

RECENT_DAYS = 7
OVERDUE = timedelta(minutes=5)


def mail(*, reach_server: bool, migrated: bool) -> Finding:
    if settings.HUB.mail_to_terminal:
        level: Level = "ok" if settings.HUB.local else "warning"
        return finding("Mail", level, "Printed in the server's terminal. Set EMAIL_URL to send it.")
    if reach_server:
        try:
            with mail_server():
                pass
        except OSError as error:
            return finding("Mail", "error", f"{outcome_of(error).error} Check EMAIL_URL.")
    failures = _failures("Mail", Delivery.objects.filter(webhook=None)) if migrated else None
    return failures or finding("Mail", "ok", f"Sent as {settings.HUB.from_email}.")


def webhooks() -> Iterator[Finding]:
    failures = _failures("Webhooks", Delivery.objects.filter(webhook__paused=False, webhook__of_bench=False))
    yield failures or finding("Webhooks", "ok", f"No delivery has failed in {RECENT_DAYS} days.")
    for hook in Webhook.objects.filter(of_bench=False).order_by("created_at"):
        for pattern in hook.events.split():
            if meant := correction(pattern):
                message = f"“{hook}” waits for {pattern}, which is no event's type. Did you mean {meant}?"
                yield finding("Webhooks", "warning", message, f"/admin/webhooks/{hook.id}/")


def _failures(check: str, deliveries: QuerySet[Delivery]) -> Finding | None:
    failed = deliveries.filter(failed_at__gt=timezone.now() - timedelta(days=RECENT_DAYS))
    latest = failed.select_related("webhook").order_by("-failed_at").first()
    if latest is None:
        return None
    counts = {"gave up": failed.filter(state=State.FAILED), "will be retried": failed.filter(state=State.PENDING)}
    told = " and ".join(f"{count:,} {words}" for words, rows in counts.items() if (count := rows.count()))
    message = f"Of the last {RECENT_DAYS} days, {told}. The latest, to {receiver_label(latest)}: {last_error(latest)}"
    return finding(check, "warning", message, f"/admin/deliveries/{latest.id}/")


def outbox() -> Finding:
    overdue = timezone.now() - OVERDUE
    operators = Q(webhook=None) | Q(webhook__paused=False, webhook__of_bench=False)
    waiting = Delivery.objects.filter(operators, next_attempt_at__lt=overdue)
    if waiting.exists() or Announcement.objects.filter(of_bench=False, created_at__lt=overdue).exists():
        message = "Deliveries are overdue. Check that `serve` or `worker` is running."
        return finding("Outbox", "warning", message, "/admin/deliveries/?state=pending")
    return finding("Outbox", "ok", "Nothing is overdue.")
