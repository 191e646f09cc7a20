"""Opens a tenant's pool for counting, and carries running leases from one pool to another."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache

from django.db import transaction
from django.db.models import QuerySet

from accesspolicy.usage import clock
from accesspolicy.usage.chain import Chain, chain_from, chain_read, lock_as_guessed, read_chain
from accesspolicy.usage.ledger import LEASE_FIELDS, Ledger, lease_from
from accesspolicy.usage.limits import TALLIED_PER_SHOWN
from accesspolicy.usage.models import Lease, Running, Tally
from accesspolicy.usage.standing import Gauge, Standing, announce_thresholds
from accesspolicy.usage.statements import Read, read_together
from tenancy.errors import NotFound, Refusal

# Rows of `Running` for shapes that no longer run are kept for the next lease, up to this many.
_IDLE_ROWS = 64

_LEASES = f"SELECT {', '.join(LEASE_FIELDS)} FROM usage_lease"
# Ordered, so that PostgreSQL walks the index and marks the entries of settled leases dead; a bitmap scan would not.
_DUE = f"SELECT * FROM ({_LEASES} WHERE pool = %s AND due <= %s ORDER BY due LIMIT 500) due"
_DUE_OR = {
    "key": f"{_DUE} UNION ALL {_LEASES} WHERE key = %s AND tenant_id = %s",
    # A plan made while the table is small could otherwise find an id by reading all of its tenant's leases.
    "id": f"{_DUE} UNION ALL {_LEASES} WHERE id = %s AND tenant_id || '' = %s",
}

# Each tenant's chain as this process last saw it. Only ever a guess at what to lock, which is checked once locked.
_last_seen: dict[str, Chain] = {}
_MAX_LAST_SEEN = 10_000


class _WrongGuess(Exception):
    pass


class Pool:
    """A tenant's chain, locked, with nothing left due in its pool.

    `lease` is the one that was asked for, if any, and `standing` is as it was before the caller's own change.
    """

    def __init__(self, tenant_id: str, lease_by: tuple[str, str] | None) -> None:
        self.chain = _last_seen.get(tenant_id) or _seen(read_chain(tenant_id))
        self.id = self.chain.pool
        lock_as_guessed(self.chain)
        # Only now, so that time never runs backwards from one holder of the lock to the next.
        self.ledger = Ledger()
        self.now = self.ledger.now
        self.reached: list[Gauge] = []
        limited = [link.id for link in self.chain if link.limits.counts_use]
        sql, wanted = (_DUE_OR[lease_by[0]], [lease_by[1], tenant_id]) if lease_by else (_DUE, [])
        lease_read = Read(sql, [self.id, self.now, *wanted], len(LEASE_FIELDS))
        while True:
            links, standing, rows = read_together(chain_read(tenant_id), Standing.read(limited, self.now), lease_read)
            if (chain := chain_from(links)) != self.chain:
                _seen(chain)
                raise _WrongGuess
            leases = [lease_from(row) for row in set(rows)]
            due = [lease for lease in leases if lease.due is not None and lease.due <= self.now]
            if not due:
                break
            for lease in due:
                self.ledger.settle(lease)
            self.ledger.write()
        self.lease = leases[0] if leases else None
        self.standing = Standing(standing, self.now)
        if self.standing.idle_rows > _IDLE_ROWS:
            Running.objects.filter(tenant_id__in=limited, leases=0).delete()

    def time_gauges(self) -> list[Gauge]:
        """Time accrues with nobody asking for it, so every operation looks whether it has passed a threshold."""
        return list(self.standing.of_allowances(self.chain, TALLIED_PER_SHOWN))


def _seen(chain: Chain) -> Chain:
    if len(_last_seen) >= _MAX_LAST_SEEN:
        _last_seen.clear()
    _last_seen[chain.links[0].id] = chain
    return chain


@contextmanager
def open_pool(tenant_id: str, lease_by: tuple[str, str] | None = None) -> Iterator[Pool]:
    """Refuse before changing the ledger. A refusal still commits what was settled, so that it is settled only once."""
    pool = refusal = None
    while pool is None:
        with suppress(_WrongGuess), transaction.atomic():
            pool = Pool(tenant_id, lease_by)
            try:
                yield pool
            except Refusal as raised:
                refusal, pool.reached = raised, []
            else:
                pool.ledger.write()
            announce_thresholds([*pool.time_gauges(), *pool.reached], pool.now)
    if refusal is not None:
        raise refusal


def running_under(tenant_id: str) -> QuerySet[Lease]:
    """Lapsed ones too, until they are settled."""
    return Lease.objects.filter(due__isnull=False, charged_to__contains=tenant_id)


def settle_due(leases: QuerySet[Lease]) -> None:
    """Each pool in a transaction of its own."""
    for tenant_id in set(leases.filter(due__lte=clock.now()).values_list("tenant_id", flat=True)):
        try:
            with open_pool(tenant_id):
                pass
        except NotFound:
            continue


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
