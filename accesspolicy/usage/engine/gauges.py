"""How much of each limit is used. Exact once the leases that are due have been settled."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.chain import Chain, Link
from accesspolicy.usage.engine.ledger import Ledger
from accesspolicy.usage.engine.limits import TALLIED_PER_SHOWN, UNIT_MINUTES, WALL_SECONDS, Ceiling, Machine, label
from accesspolicy.usage.engine.statements import Read, Row, Upsert, write_together
from accesspolicy.usage.protojson import MAX_INT64
from tenancy.db.sql import as_array
from tenancy.errors import Conflict
from tenancy.outbox.events import announce

THRESHOLDS = (80, 100)

# Tallies are summed in two halves, since SQLite's sum of whole ones could overflow.
HALF = 2**32
SUM_IN_HALVES = f"sum(amount / {HALF}), sum(amount & {HALF - 1})"

_STANDING = f"""
SELECT tenant_id, platform, cpu, memory_mb, sum(leases), sum(charged_until), count(*) FROM usage_running
WHERE tenant_id = ANY(%s) GROUP BY tenant_id, platform, cpu, memory_mb
UNION ALL
SELECT tenant_id, name, NULL, NULL, {SUM_IN_HALVES}, 0 FROM usage_tally
WHERE tenant_id = ANY(%s) AND day >= %s AND day < %s GROUP BY tenant_id, name"""

_NOTE_THRESHOLDS = Upsert(
    "usage_threshold",
    ("tenant_id", "name", "percent", "day", "used", "allowed", "mail_due"),
    "DO NOTHING",
    "tenant_id, name, percent",
)


class Gauge(NamedTuple):
    """One tenant's limit, and what its subtree uses of it."""

    link: Link
    path: str
    max: int
    used: int

    @property
    def room(self) -> int:
        return self.max - self.used

    def taking(self, requested: int, seen_from: Chain | None = None) -> "Gauge":
        """The gauge once `requested` is added, if there is room for it."""
        if requested > max(self.room, 0):
            raise self.exceeded(requested, seen_from)
        return self._replace(used=self.used + requested)

    def exceeded(self, requested: int, seen_from: Chain | None = None) -> Conflict:
        """Give `seen_from` if the refusal may reach a customer."""
        if seen_from and self.link in seen_from.links[1:][-1:]:
            # The root's figures would tell one customer how many others there are.
            detail = f"{label(self.path)}: the hub has no room for {requested:,} more. Ask its operator."
            return Conflict("quota_exceeded", detail, limit=self.path, requested=requested, tenantId=self.link.id)
        whose = seen_from.name_of(self.link) if seen_from else self.link.name
        return Conflict(
            "quota_exceeded",
            f"{label(self.path)}: {whose} is using {self.used:,} of {self.max:,}, so there is no "
            f"room for {requested:,} more. The hub's operator can raise the limit.",
            limit=self.path,
            max=self.max,
            used=self.used,
            requested=requested,
            tenantId=self.link.id,
        )


def share_of(ceiling: Ceiling, machines: Mapping[Machine, int]) -> int:
    return sum(ceiling.share_of(machine) * count for machine, count in machines.items())


def _unwritten(ledger: Ledger, tenant_ids: Collection[str]) -> Iterator[Row]:
    """In the form of `_STANDING`."""
    for (tenant_id, _, machine), sums in ledger.running.items():
        if tenant_id in tenant_ids:
            yield tenant_id, *machine, *sums, 0
    for (tenant_id, day, name, _), amount in ledger.tallies.items():
        if tenant_id in tenant_ids and day in clock.period(ledger.now):
            yield tenant_id, name, None, None, 0, amount, 0


class Totals:
    """What runs in some tenants' subtrees, and what they have used in the period."""

    def __init__(self, tenant_ids: Collection[str], stored: Iterable[Row], ledger: Ledger) -> None:
        """As of the ledger's instant, and with what it has yet to write."""
        self.running: defaultdict[str, dict[Machine, int]] = defaultdict(dict)
        self.tallied: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.idle_rows = 0
        rows = [row for row in stored if row[0] in tenant_ids]
        accrued: defaultdict[tuple[str, Machine], int] = defaultdict(int)
        for tenant_id, name, cpu, memory_mb, first, second, count in (*rows, *_unwritten(ledger, tenant_ids)):
            if cpu is None:
                self.tallied[tenant_id][name] += int(first) * HALF + int(second)
            elif first or second:
                machine, running = Machine(name, cpu, memory_mb), self.running[tenant_id]
                running[machine] = running.get(machine, 0) + int(first)
                accrued[tenant_id, machine] += int(first) * ledger.now - int(second)
            else:
                self.idle_rows += count
        for (tenant_id, machine), time in accrued.items():
            if time > 0:
                self.tallied[tenant_id][WALL_SECONDS] += time
                self.tallied[tenant_id][UNIT_MINUTES] += time * machine.units

    @staticmethod
    def read(tenant_ids: Collection[str], now: int) -> Read:
        days, ids = clock.period(now), as_array(tenant_ids)
        return Read(_STANDING, [ids, ids, days.start, days.stop], 7)

    @classmethod
    def of(cls, tenant_ids: Collection[str], ledger: Ledger) -> Self:
        return cls(tenant_ids, cls.read(tenant_ids, ledger.now).rows(), ledger)

    def used(self, tenant_id: str, path: str) -> int:
        return min(self.tallied[tenant_id][path] // TALLIED_PER_SHOWN.get(path, 1), MAX_INT64)

    def of_ceiling(self, link: Link, ceiling: Ceiling) -> Gauge:
        return Gauge(link, ceiling.path, ceiling.max, share_of(ceiling, self.running[link.id]))

    def of_allowances(self, links: Iterable[Link], paths: Collection[str] | None = None) -> Iterator[Gauge]:
        for link in links:
            for path, most in link.limits.allowances.items():
                if paths is None or path in paths:
                    yield Gauge(link, path, most, self.used(link.id, path))

    def reserve(self, links: Iterable[Link], machines: Mapping[Machine, int]) -> list[Gauge]:
        """The ceilings that these machines count against, with them added. Refuses if one has no room."""
        return [
            self.of_ceiling(link, ceiling).taking(requested)
            for link in links
            for ceiling in link.limits.ceilings
            if (requested := share_of(ceiling, machines))
        ]


def announce_thresholds(gauges: Sequence[Gauge], now: int) -> None:
    """Each threshold of each limit is announced once a period."""
    reached = {
        (gauge.link.id, gauge.path, percent): gauge
        # Backwards, so that the first to reach a threshold gives the figure.
        for gauge in reversed(gauges)
        for percent in THRESHOLDS
        if gauge.used and gauge.used * 100 >= gauge.max * percent
    }
    first_day = clock.period(now).start
    rows = [(*key, first_day, gauge.used, gauge.max, True) for key, gauge in reached.items()]
    noted = write_together({_NOTE_THRESHOLDS: rows})
    for tenant_id, path, percent in sorted(noted):
        gauge = reached[tenant_id, path, percent]
        facts = {"limit": path, "percent": percent, "used": gauge.used, "max": gauge.max}
        announce("quota.threshold", tenant_id, {**facts, "periodStart": clock.moment(first_day * clock.DAY)})
