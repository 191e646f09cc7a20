"""Keeps `Running` and `Tally` in step with the leases. The caller holds the locks that `chain` describes."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter
from typing import Any

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.limits import UNIT_MINUTES, WALL_SECONDS, Machine
from accesspolicy.usage.engine.statements import Upsert, write_together
from accesspolicy.usage.models import Lease
from accesspolicy.usage.protojson import MAX_INT64

LEASE_FIELDS = tuple(field.attname for field in Lease._meta.concrete_fields)
_lease_row = attrgetter(*LEASE_FIELDS)

_SAVE_LEASES = Upsert(
    "usage_lease",
    LEASE_FIELDS,
    """(id) DO UPDATE SET ttl_seconds = excluded.ttl_seconds, expires = excluded.expires, due = excluded.due,
    charged_until = excluded.charged_until, charged_to = excluded.charged_to, pool = excluded.pool""",
)

_ADD_RUNNING = Upsert(
    "usage_running",
    ("tenant_id", "pool", "platform", "cpu", "memory_mb", "leases", "charged_until"),
    """(tenant_id, pool, platform, cpu, memory_mb) DO UPDATE SET
    leases = stored.leases + excluded.leases, charged_until = stored.charged_until + excluded.charged_until""",
)

# A tally that is full stays full, where overflowing would make the lease behind it impossible to settle.
_ADD_TALLIES = Upsert(
    "usage_tally",
    ("tenant_id", "day", "name", "pool", "amount"),
    f"""(tenant_id, day, name, pool) DO UPDATE SET amount = CASE
    WHEN stored.amount > {MAX_INT64} - excluded.amount THEN {MAX_INT64} ELSE stored.amount + excluded.amount END""",
)


def lease_from(row: Sequence[Any]) -> Lease:
    return Lease.from_db(None, LEASE_FIELDS, row)


def machine_of(lease: Lease) -> Machine:
    return Machine(lease.platform, lease.cpu, lease.memory_mb)


class Ledger:
    """Gathers the changes of one instant, and writes them together."""

    def __init__(self) -> None:
        self.now = clock.now()
        self._leases: dict[str, Lease] = {}
        self.running: dict[tuple[str, str, Machine], tuple[int, int]] = {}
        self.tallies: Counter[tuple[str, int, str, str]] = Counter()

    def charge(self, tenant_ids: Iterable[str], pool: str, name: str, amount: int, day: int | None = None) -> None:
        for tenant_id in tenant_ids:
            self.tallies[tenant_id, self.now // clock.DAY if day is None else day, name, pool] += amount

    def start(self, lease: Lease, tenant_ids: Collection[str], pool: str) -> None:
        """Counts a new or stopped lease as running from now, unless it has expired."""
        if lease.expires > self.now:
            lease.charged_to, lease.pool = " ".join(tenant_ids), pool
            # Another node's clock may be ahead of ours.
            lease.charged_until = max(lease.charged_until, self.now)
            self.hold_until(lease, lease.expires)
            self._count(lease, 1)

    def hold_until(self, lease: Lease, expires: int) -> None:
        lease.expires, lease.due = expires, min(expires, clock.next_midnight(lease.charged_until))
        self._leases[lease.id] = lease

    def stop(self, lease: Lease) -> None:
        """Charges the time that a running lease has held, and takes it out of what runs."""
        self._count(lease, -1)
        tenant_ids, until = lease.charged_to.split(), min(self.now, lease.expires)
        for day, time in clock.by_day(lease.charged_until, until):
            self.charge(tenant_ids, lease.pool, WALL_SECONDS, time, day)
            self.charge(tenant_ids, lease.pool, UNIT_MINUTES, time * machine_of(lease).units, day)
        lease.charged_until, lease.due = max(lease.charged_until, until), None

    def settle(self, lease: Lease) -> None:
        """Ends a lease that has lapsed, or carries one over midnight."""
        self.stop(lease)
        self.start(lease, lease.charged_to.split(), lease.pool)

    def _count(self, lease: Lease, sign: int) -> None:
        self._leases[lease.id] = lease
        for tenant_id in lease.charged_to.split():
            key = (tenant_id, lease.pool, machine_of(lease))
            leases, charged_until = self.running.get(key, (0, 0))
            self.running[key] = (leases + sign, charged_until + sign * lease.charged_until)

    def write(self) -> None:
        running = [(tenant, pool, *machine, *sums) for (tenant, pool, machine), sums in self.running.items()]
        tallies = [(*key, min(amount, MAX_INT64)) for key, amount in self.tallies.items()]
        leases = [_lease_row(lease) for lease in self._leases.values()]
        write_together({_SAVE_LEASES: leases, _ADD_RUNNING: running, _ADD_TALLIES: tallies})
        self._leases, self.running, self.tallies = {}, {}, Counter()
