"""Tidies up. No answer depends on whether it has run."""

from django.db import transaction
from django.db.models import Model, QuerySet

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.counting import settle_due
from accesspolicy.usage.models import Lease, MeterKey, Running, Threshold

_BATCH = 5000


def prune() -> int:
    """Settles lapsed leases, and returns how many forgotten rows it deleted."""
    settle_due(Lease.objects.all())
    now = clock.now()
    return sum(
        map(
            _delete,
            [
                Lease.objects.filter(due=None, expires__lte=now - clock.MEMORY),
                MeterKey.objects.filter(counted__lte=now - clock.MEMORY),
                Threshold.objects.filter(day__lt=clock.period(now - clock.DAY).start),
                Running.objects.filter(leases=0),
            ],
        )
    )


def _delete(rows: QuerySet[Model]) -> int:
    """In short transactions that skip what others hold, so that it neither delays nor deadlocks with a lease."""
    total = 0
    while True:
        with transaction.atomic():
            batch = rows.select_for_update(skip_locked=True).values("pk")[:_BATCH]
            deleted = rows.filter(pk__in=batch).delete()[0]
        total += deleted
        if deleted < _BATCH:
            return total
