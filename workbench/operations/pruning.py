"""Deletes what has expired in the hub's core tables."""

from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from tenancy.models import AuditEvent, Token

BATCH_ROWS = 5000


def _delete_in_batches(rows: QuerySet[Token] | QuerySet[AuditEvent]) -> int:
    # Short transactions, so that SQLite's one write lock is never held for long.
    total = 0
    while deleted := rows.filter(pk__in=list(rows.values_list("pk", flat=True)[:BATCH_ROWS])).delete()[0]:
        total += deleted
    return total


def prune() -> int:
    now, days = timezone.now(), settings.OPERATIONS.audit_retention_days
    deleted = _delete_in_batches(Token.objects.filter(expires_at__lte=now))
    if days:
        deleted += _delete_in_batches(AuditEvent.objects.filter(created_at__lt=now - timedelta(days=days)))
    return deleted
