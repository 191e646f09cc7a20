"""Counts metered use."""

from typing import NamedTuple

from accesspolicy.usage.actions.leases import key_reused
from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.counting import count_in_pool
from accesspolicy.usage.engine.gauges import Totals
from accesspolicy.usage.engine.limits import METER_PREFIX
from accesspolicy.usage.engine.pools import Pool
from accesspolicy.usage.engine.statements import Upsert, write_together
from accesspolicy.usage.schema import NAME, NAME_RULE
from tenancy.authz.access import Access
from tenancy.db.sql import fetch_prepared
from tenancy.errors import Invalid

_COUNTED = "SELECT amount FROM usage_meterkey WHERE tenant_id = %s AND meter = %s AND key = %s AND counted > %s"
_REMEMBER = Upsert(
    "usage_meterkey",
    ("tenant_id", "meter", "key", "amount", "counted"),
    "(tenant_id, meter, key) DO UPDATE SET amount = excluded.amount, counted = excluded.counted",
)


class Reading(NamedTuple):
    used: int
    max: int | None


def count_use(access: Access, meter: str, amount: int, *, key: str | None = None) -> Reading:
    """Returns the limit with the least room or, if there is none, what the tenant's own subtree has used."""
    access.actor.require_operator()
    if not NAME.fullmatch(meter):
        raise Invalid("invalid_name", f"That cannot be a meter: {NAME_RULE}.", field="name")
    tenant_id, path = access.tenant_id, METER_PREFIX + meter

    def count(pool: Pool) -> Reading:
        earlier = fetch_prepared(_COUNTED, [tenant_id, meter, key, pool.now - clock.MEMORY]) if key else []
        if not earlier:
            pool.chain.require_in_service()
        elif earlier[0][0] != amount:
            raise key_reused()
        added = 0 if earlier else amount
        pool.reached += [gauge.taking(added) for gauge in pool.totals.of_allowances(pool.chain, [path])]
        if not earlier:
            pool.ledger.charge(pool.chain.ids, pool.id, path, amount)
            write_together({_REMEMBER: [(tenant_id, meter, key, amount, pool.now)] if key else []})
        if not pool.reached:
            return Reading(Totals.of([tenant_id], pool.ledger).used(tenant_id, path), None)
        tightest = min(pool.reached, key=lambda gauge: gauge.room)
        return Reading(tightest.used, tightest.max)

    return count_in_pool(tenant_id, count)
