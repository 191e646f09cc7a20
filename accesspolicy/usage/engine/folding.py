"""Adds up the pools' tallies of days that are over, so that a year of a large subtree is one row a day to read."""

import time
from contextlib import suppress

from django.db import transaction
from django.db.models import Count

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.chain import lock_chain
from accesspolicy.usage.engine.ledger import Ledger
from accesspolicy.usage.models import Tally
from tenancy.db.sql import fetch_prepared, on_postgresql
from tenancy.errors import NotFound
from tenancy.models import Tenant

# No lease writes to this pool's rows, so folding never waits for one.
FOLDED = ""
# Then the worker's other jobs get their turn.
SHIFT_SECONDS = 20
_ROWS_AT_ONCE = 2000

_TAKE = f"""
DELETE FROM usage_tally WHERE tenant_id = %s AND day = %s AND name = %s AND pool IN (
    SELECT pool FROM usage_tally WHERE tenant_id = %s AND day = %s AND name = %s AND pool <> '{FOLDED}'
    LIMIT {_ROWS_AT_ONCE} {{}}
) RETURNING amount"""


def fold_past_days() -> bool:
    """False if it ran out of time. No sum depends on whether it has run."""
    stop_at = time.monotonic() + SHIFT_SECONDS
    past = Tally.objects.filter(day__lt=clock.now() // clock.DAY)
    for parent_id in list(Tenant.objects.benches().exclude(parent=None).values_list("parent", flat=True).distinct()):
        counted = past.filter(tenant_id=parent_id).values_list("day", "name").annotate(pools=Count("pool"))
        for day, name, _ in list(counted.filter(pools__gt=1).order_by("-day")):
            with suppress(NotFound):
                while _fold_some(parent_id, day, name) == _ROWS_AT_ONCE:
                    pass
            if time.monotonic() > stop_at:
                return False
    return True


@transaction.atomic
def _fold_some(tenant_id: str, day: int, name: str) -> int:
    # A change of this tenant's policies gathers the same rows.
    lock_chain(tenant_id)
    taken = fetch_prepared(_TAKE.format("FOR UPDATE SKIP LOCKED" * on_postgresql()), [tenant_id, day, name] * 2)
    if taken:
        ledger = Ledger()
        ledger.charge([tenant_id], FOLDED, name, sum(amount for (amount,) in taken), day)
        ledger.write()
    return len(taken)
