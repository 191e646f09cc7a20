"""How much of each limit is used. Exact once the leases that are due have been settled."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple, Self

from accesspolicy.usage import clock
from accesspolicy.usage.chain import Link
from accesspolicy.usage.limits import TALLIED_PER_SHOWN, UNIT_MINUTES, WALL_SECONDS, Ceiling, Machine, label
from accesspolicy.usage.protojson import MAX_INT64
from accesspolicy.usage.statements import Read, Row, Upsert, placeholders, write_together
from tenancy.errors import Conflict
from tenancy.outbox.events import announce

THRESHOLDS = (80, 100)

# Tallies are summed in two halves, since SQLite's sum of whole ones could overflow.
_HALF = 2**32

_STANDING = f"""
SELECT tenant_id, platform, cpu, memory_mb, sum(leases), sum(charged_until), count(*) FROM usage_running
WHERE tenant_id IN ({{tenants}}) GROUP BY tenant_id, platform, cpu, memory_mb
UNION ALL
SELECT tenant_id, name, NULL, NULL, sum(amount / {_HALF}), sum(amount & {_HALF - 1}), 0 FROM usage_tally
WHERE tenant_id IN ({{tenants}}) AND day >= %s AND day < %s GROUP BY tenant_id, name"""

_NOTE_THRESHOLDS = Upsert(
    "usage_threshold", ("tenant_id", "name", "percent", "day"), "DO NOTHING", "tenant_id, name, percent"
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

    def taking(self, requested: int, whose: str | None = None) -> "Gauge":
        """The gauge once `requested` is added, if there is room for it."""
        if requested > max(self.room, 0):
            raise self.exceeded(requested, whose)
        return self._replace(used=self.used + requested)

    def exceeded(self, requested: int, whose: str | None = None) -> Conflict:
        return Conflict(
            "quota_exceeded",
            f"{label(self.path)}: {whose or self.link.name} is using {self.used:,} of {self.max:,}, so there is no "
            f"room for {requested:,} more. The hub's operator can raise the limit.",
            limit=self.path,
            max=self.max,
            used=self.used,
            requested=requested,
            tenantId=self.link.id,
        )


def share_of(ceiling: Ceiling, machines: Mapping[Machine, int]) -> int:
    return sum(ceiling.share_of(machine) * count for machine, count in machines.items())


class Standing:
    """What runs in some tenants' subtrees, and what they have used in the period, from one statement."""

    def __init__(self, rows: Iterable[Row], now: int) -> None:
        self.running: defaultdict[str, dict[Machine, int]] = defaultdict(dict)
        self.tallied: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.idle_rows = 0
        for tenant_id, name, cpu, memory_mb, first, second, count in rows:
            if cpu is None:
                self.tallied[tenant_id][name] += int(first) * _HALF + int(second)
            elif first:
                machine, accrued = Machine(name, cpu, memory_mb), max(0, int(first) * now - int(second))
                self.running[tenant_id][machine] = int(first)
                self.tallied[tenant_id][WALL_SECONDS] += accrued
                self.tallied[tenant_id][UNIT_MINUTES] += accrued * machine.units
            else:
                self.idle_rows += count

    @staticmethod
    def read(tenant_ids: Collection[str], now: int) -> Read:
        days, sql = clock.period(now), _STANDING.format(tenants=placeholders(len(tenant_ids)))
        return Read(sql, [*tenant_ids, *tenant_ids, days.start, days.stop], 7)

    @classmethod
    def of(cls, tenant_ids: Collection[str], now: int) -> Self:
        return cls(cls.read(tenant_ids, now).rows(), now)

    def used(self, tenant_id: str, path: str) -> int:
        return min(self.tallied[tenant_id][path] // TALLIED_PER_SHOWN.get(path, 1), MAX_INT64)

    def of_ceiling(self, link: Link, ceiling: Ceiling) -> Gauge:
        return Gauge(link, ceiling.path, ceiling.max, share_of(ceiling, self.running[link.id]))

    def of_allowances(self, links: Iterable[Link], paths: Collection[str] | None = None) -> Iterator[Gauge]:
        for link in links:
            for path, most in link.limits.allowances.items():
                if paths is None or path in paths:
                    yield Gauge(link, path, most, self.used(link.id, path))

    def take_room(self, links: Iterable[Link], machines: Mapping[Machine, int]) -> list[Gauge]:
        """The ceilings that these machines count against, with them added. Refuses if one has no room."""
        return [
            self.of_ceiling(link, ceiling).taking(requested)
            for link in links
            for ceiling in link.limits.ceilings
            if (requested := share_of(ceiling, machines))
        ]


def announce_thresholds(gauges: Iterable[Gauge], now: int) -> None:
    """Each threshold of each limit is announced once a period."""
    reached = {
        (gauge.link.id, gauge.path, percent): gauge
        for gauge in gauges
        for percent in THRESHOLDS
        if gauge.used and gauge.used * 100 >= gauge.max * percent
    }
    first_day = clock.period(now).start
    noted = write_together({_NOTE_THRESHOLDS: [(*key, first_day) for key in reached]})
    for tenant_id, path, percent in sorted(noted):
        gauge = reached[tenant_id, path, percent]
        facts = {"limit": path, "percent": percent, "used": gauge.used, "max": gauge.max}
        announce("quota.threshold", tenant_id, {**facts, "periodStart": clock.moment(first_day * clock.DAY)})
