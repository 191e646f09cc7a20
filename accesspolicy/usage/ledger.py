"""Keeps `Running` and `Tally` in step with the leases. The caller holds the locks that `chain` describes."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter
from typing import Any

from accesspolicy.usage import clock
from accesspolicy.usage.limits import UNIT_MINUTES, WALL_SECONDS, Machine
from accesspolicy.usage.models import Lease
from accesspolicy.usage.protojson import MAX_INT64
from tenancy.sql import fetch_prepared

_BATCH = 50

_LEASE_FIELDS = [field.attname for field in Lease._meta.concrete_fields]
LEASE_COLUMNS = ", ".join(_LEASE_FIELDS)
_lease_row = attrgetter(*_LEASE_FIELDS)

_SAVE_LEASES = f"""
INSERT INTO usage_lease ({LEASE_COLUMNS}) VALUES {{}} ON CONFLICT (id) DO UPDATE SET
    ttl_seconds = excluded.ttl_seconds, expires = excluded.expires, due = excluded.due,
    charged_until = excluded.charged_until, charged_to = excluded.charged_to, pool = excluded.pool
RETURNING 1"""

_ADD_RUNNING = """
INSERT INTO usage_running AS r (tenant_id, pool, platform, cpu, memory_mb, leases, charged_until) VALUES {}
ON CONFLICT (tenant_id, pool, platform, cpu, memory_mb) DO UPDATE SET
    leases = r.leases + excluded.leases, charged_until = r.charged_until + excluded.charged_until
RETURNING 1"""

# A tally that is full stays full, where overflowing would make the lease behind it impossible to settle.
_ADD_TALLIES = f"""
INSERT INTO usage_tally AS t (tenant_id, day, name, pool, amount) VALUES {{}}
ON CONFLICT (tenant_id, day, name, pool) DO UPDATE SET
    amount = CASE WHEN t.amount > {MAX_INT64} - excluded.amount THEN {MAX_INT64} ELSE t.amount + excluded.amount END
RETURNING 1"""


def placeholders(count: int) -> str:
    return ", ".join(["%s"] * count)


def insert_rows(sql: str, rows: Sequence[Sequence[Any]]) -> list[tuple[Any, ...]]:
    """`sql` has `{}` where the rows go. Returns what it returns."""
    returned = []
    for start in range(0, len(rows), _BATCH):
        batch = rows[start : start + _BATCH]
        # As text, or psycopg would pick the narrowest type for each number and prepare each mix of types anew.
        values = [str(value) if type(value) is int else value for row in batch for value in row]
        returned += fetch_prepared(sql.format(", ".join([f"({placeholders(len(batch[0]))})"] * len(batch))), values)
    return returned


def lease_from(row: Sequence[Any]) -> Lease:
    return Lease.from_db(None, _LEASE_FIELDS, row)


def machine_of(lease: Lease) -> Machine:
    return Machine(lease.platform, lease.cpu, lease.memory_mb)


class Ledger:
    """Gathers the changes of one instant, and writes them in at most a statement for each table."""

    def __init__(self) -> None:
        self.now = clock.now()
        self._leases: dict[str, Lease] = {}
        self._running: dict[tuple[str, str, Machine], tuple[int, int]] = {}
        self._tallies: Counter[tuple[str, int, str, str]] = Counter()

    def charge(self, tenant_ids: Iterable[str], pool: str, name: str, amount: int, day: int | None = None) -> None:
        for tenant_id in tenant_ids:
            self._tallies[tenant_id, self.now // clock.DAY if day is None else day, name, pool] += amount

    def start(self, lease: Lease, tenant_ids: Collection[str], pool: str) -> None:
        """Counts a new or stopped lease as running from now, unless it has expired."""
        if lease.expires > self.now:
            lease.charged_to, lease.pool = " ".join(tenant_ids), pool
            # Another node's clock may be ahead of ours.
            lease.charged_until = max(lease.charged_until, self.now)
            lease.due = min(lease.expires, clock.next_midnight(lease.charged_until))
            self._count(lease, 1)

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
            leases, charged_until = self._running.get(key, (0, 0))
            self._running[key] = (leases + sign, charged_until + sign * lease.charged_until)

    def write(self) -> None:
        running = [(tenant, pool, *machine, *sums) for (tenant, pool, machine), sums in self._running.items()]
        insert_rows(_SAVE_LEASES, [_lease_row(lease) for lease in self._leases.values()])
        insert_rows(_ADD_RUNNING, running)
        insert_rows(_ADD_TALLIES, [(*key, min(amount, MAX_INT64)) for key, amount in self._tallies.items()])
        self._leases, self._running, self._tallies = {}, {}, Counter()
