"""Reads locked pools for counting, and carries running leases from one pool to another."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Literal, NamedTuple

from django.db.models import QuerySet

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.chain import Chain, chain_from, links_read, read_chain
from accesspolicy.usage.engine.gauges import Gauge, Totals, announce_thresholds
from accesspolicy.usage.engine.ledger import LEASE_FIELDS, Ledger, lease_from
from accesspolicy.usage.engine.limits import TALLIED_PER_SHOWN
from accesspolicy.usage.engine.statements import Read, read_together
from accesspolicy.usage.models import Lease, Running, Tally
from tenancy.db.sql import as_array

# Rows of `Running` for shapes that no longer run are kept for the next lease, up to this many.
_IDLE_ROWS = 64

_LEASES = f"SELECT {', '.join(LEASE_FIELDS)} FROM usage_lease"
_DUE = f"SELECT * FROM ({_LEASES} WHERE pool = ANY(%s) AND due <= %s LIMIT 500) due"
# By id alone, and by one key at a time, so that no plan can read all of a tenant's leases.
_BY_IDS = f"{_LEASES} WHERE id = ANY(%s)"
_BY_KEY = f"{_LEASES} WHERE tenant_id = %s AND key = %s"


class LeaseName(NamedTuple):
    tenant_id: str
    by: Literal["id", "key"]
    value: str


class WrongGuess(Exception):
    """These tenants' chains are no longer the ones that were locked."""

    def __init__(self, tenant_ids: list[str]) -> None:
        self.tenant_ids = tenant_ids


@dataclass(slots=True)
class Pool:
    """What one decision goes by. `lease` is the one that it named, and `totals` are from before its own change."""

    chain: Chain
    ledger: Ledger
    totals: Totals
    lease: Lease | None
    reached: list[Gauge] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.chain.pool

    @property
    def now(self) -> int:
        return self.ledger.now

    def time_gauges(self) -> list[Gauge]:
        """Time accrues with nobody asking for it, so every operation looks whether it has passed a threshold."""
        return list(self.totals.of_allowances(self.chain, TALLIED_PER_SHOWN))


class Pools:
    """The pools of some chains, which the caller has locked, with nothing left due in them."""

    def __init__(self, chains: Sequence[Chain], named: Sequence[LeaseName]) -> None:
        # Only once locked, so that time never runs backwards from one holder of a lock to the next.
        self._ledger = ledger = Ledger()
        self._opened: list[Pool] = []
        pool_ids = {chain.pool for chain in chains}
        reads = (
            links_read({tenant_id for chain in chains for tenant_id in chain.ids}),
            Totals.read({tenant_id for chain in chains for tenant_id in chain.limited_ids}, ledger.now),
            _leases_read(pool_ids, ledger.now, named),
        )
        while True:
            links, self._stored, rows = read_together(*reads)
            if changed := [chain.ids[0] for chain in chains if chain_from(chain.ids[0], links) != chain]:
                raise WrongGuess(changed)
            leases = [lease_from(row) for row in set(rows)]
            due = [lease for lease in leases if lease.due and lease.due <= ledger.now and lease.pool in pool_ids]
            if not due:
                break
            for lease in due:
                ledger.settle(lease)
            ledger.write()
        self._leases = {(lease.tenant_id, by, getattr(lease, by)): lease for lease in leases for by in ("id", "key")}

    def open(self, chain: Chain, named: LeaseName | None) -> Pool:
        totals = Totals(chain.limited_ids, self._stored, self._ledger)
        if totals.idle_rows > _IDLE_ROWS:
            Running.objects.filter(tenant_id__in=chain.limited_ids, leases=0).delete()
        self._opened.append(Pool(chain, self._ledger, totals, self._leases.get(named) if named else None))
        return self._opened[-1]

    def write(self) -> None:
        self._ledger.write()
        gauges = [gauge for pool in self._opened for gauge in (*pool.time_gauges(), *pool.reached)]
        announce_thresholds(gauges, self._ledger.now)


def _leases_read(pool_ids: Iterable[str], now: int, named: Sequence[LeaseName]) -> Read:
    keyed = [(name.tenant_id, name.value) for name in named if name.by == "key"]
    sql = " UNION ALL ".join([_DUE, _BY_IDS, *[_BY_KEY] * len(keyed)])
    ids = as_array(name.value for name in named if name.by == "id")
    return Read(sql, [as_array(pool_ids), now, ids, *(part for pair in keyed for part in pair)], len(LEASE_FIELDS))


def running_under(tenant_id: str) -> QuerySet[Lease]:
    """Lapsed ones too, until they are settled."""
    return Lease.objects.filter(due__isnull=False, charged_to__contains=tenant_id)


def recharge(leases: Iterable[Lease]) -> None:
    """Charges leases up to now where they were counted, and from now on where their tenants stand."""
    ledger, chain_of = Ledger(), cache(read_chain)
    for lease in leases:
        ledger.stop(lease)
        chain = chain_of(lease.tenant_id)
        ledger.start(lease, chain.ids, chain.pool)
    ledger.write()


def gather_tallies(tenant_id: str) -> None:
    """Adds up the rows of a subtree's former pools, so that a limit over many tenants is read as fast as any."""
    ledger = Ledger()
    this_period = Tally.objects.filter(tenant_id=tenant_id, day__gte=clock.period(ledger.now).start)
    scattered = this_period.exclude(pool=tenant_id)
    for day, name, amount in scattered.values_list("day", "name", "amount").iterator():
        ledger.charge([tenant_id], tenant_id, name, amount, day)
    scattered.delete()
    ledger.write()
