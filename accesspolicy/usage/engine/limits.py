"""One tenant's policies, as the list of limits that they set."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from accesspolicy.usage.engine.clock import SECOND
from accesspolicy.usage.schema import Entitlements
from accesspolicy.usage.usage_policy import Settings, usage_settings
from tenancy.caps import Cap

SEATS = "seats"
CHILD_TENANTS = Cap.CHILD_TENANTS.value
BUILDS = "usageLimits.builds"
WALL_SECONDS = "usageLimits.wallSeconds"
UNIT_MINUTES = "usageLimits.unitMinutes"
METER_PREFIX = "meters."

DEFAULT_CAPS: dict[str, int] = {
    Cap.STORAGE_MB: 5120,
    Cap.CHILD_TENANTS: 5000,
    Cap.ROOMS: 5000,
    Cap.AGENTS: 500,
    Cap.TOKENS: 1000,
    Cap.INVITES: 200_000,
    Cap.GRANTS: 100_000,
    Cap.CATALOG_ROWS: 2000,
    Cap.CONNECTIONS: 10_000,
    Cap.DIRECTORY_USERS: 250_000,
    Cap.STREAMS: 5000,
    Cap.STREAMS_PER_CALLER: 100,
}

MB_PER_UNIT = 2048
# Time is tallied in milliseconds, and units in 2,048ths, so that nothing is rounded until it is shown.
TALLIED_PER_SHOWN = {WALL_SECONDS: SECOND, UNIT_MINUTES: 60 * SECOND * MB_PER_UNIT}

_LABELS = {
    "maxCpu": "CPUs",
    "maxMemoryMb": "MB of memory",
    "maxInstanceCount": "Instances",
    BUILDS: "Builds",
    WALL_SECONDS: "Wall seconds",
    UNIT_MINUTES: "Unit minutes",
    SEATS: "Seats",
    CHILD_TENANTS: "Child benches",
    Cap.STORAGE_MB: "Storage (MB)",
    Cap.ROOMS: "Workbenches",
    Cap.AGENTS: "Agents",
    Cap.TOKENS: "Agent tokens",
    Cap.INVITES: "Open invites",
    Cap.GRANTS: "Grants",
    Cap.CATALOG_ROWS: "Catalog rows",
    Cap.CONNECTIONS: "Trusts and shares",
    Cap.DIRECTORY_USERS: "Directory users",
    Cap.STREAMS: "Open streams",
    Cap.STREAMS_PER_CALLER: "Open streams of one caller",
    "cpu": "CPUs of the largest machine",
    "memoryMb": "MB of memory of the largest machine",
    "enabledPlatforms": "Platforms",
    "features": "Features",
    "expiresAt": "Expiry",
}
_PER_PLATFORM = re.compile(r"perPlatformLimits\.([^.]+)\.(?:.*\.(\d+)x(\d+)\.|.*\.)(\w+)")


def label(path: str) -> str:
    """What people call the setting at this path."""
    if match := _PER_PLATFORM.fullmatch(path):
        platform, cpu, memory_mb, name = match.groups()
        return f"{_LABELS[name]} on {platform}" + (f" ({cpu} CPU, {memory_mb} MB machines)" if cpu else "")
    return _LABELS.get(path.removeprefix("concurrencyLimits."), path.partition(".")[2])


def plain(value: Any) -> str:
    """A setting's value, in words."""
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return "not set" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


class Machine(NamedTuple):
    platform: str
    cpu: int
    memory_mb: int

    @property
    def units(self) -> int:
        """In 2,048ths."""
        return max(self.cpu * MB_PER_UNIT, self.memory_mb)


class Ceiling(NamedTuple):
    """A limit on what runs at once, among the machines that start with `scope`."""

    path: str
    max: int
    measure: str
    scope: tuple[str | int, ...]

    def share_of(self, machine: Machine) -> int:
        if machine[: len(self.scope)] != self.scope:
            return 0
        return {"maxCpu": machine.cpu, "maxMemoryMb": machine.memory_mb, "maxInstanceCount": 1}[self.measure]


@dataclass(frozen=True, slots=True)
class Limits:
    ceilings: tuple[Ceiling, ...]
    # Limits on use within the period, by path.
    allowances: dict[str, int]
    # The largest machine on a platform. Zero bounds nothing.
    largest: dict[str, Machine]
    platforms: tuple[str, ...]
    seats: int | None
    child_tenants: int | None
    features: frozenset[str] | None
    # Those that it sets, by name.
    caps: dict[str, int]

    @property
    def counts_use(self) -> bool:
        return bool(self.ceilings or self.allowances)

    @property
    def restricts(self) -> bool:
        entitled = (self.seats, self.child_tenants, self.features) != (None, None, None)
        return self.counts_use or entitled or bool(self.largest or self.platforms or self.caps)


@lru_cache(maxsize=2048)
def limits_in(usage_text: str, entitlements_text: str) -> Limits:
    # Keyed by the very text that this request read, so a hit cannot be stale.
    usage = usage_settings(usage_text)
    entitlements = Entitlements.model_validate_json(entitlements_text)
    ceilings = list(_ceilings("concurrencyLimits", usage.get("concurrencyLimits", {})))
    largest: dict[str, Machine] = {}
    for platform, own in usage.get("perPlatformLimits", {}).items():
        path = f"perPlatformLimits.{platform}"
        ceilings += _ceilings(f"{path}.concurrencyLimits", own.get("concurrencyLimits", {}), platform)
        if shape := own.get("shapeLimits", {}).get("largestAcceptableShape"):
            largest[platform] = Machine(platform, shape.get("cpu", 0), shape.get("memoryMb", 0))
        for item in own.get("perShapeLimits", []):
            cpu, memory_mb = item["shape"]["cpu"], item["shape"]["memoryMb"]
            prefix = f"{path}.perShapeLimits.{cpu}x{memory_mb}"
            ceilings += _ceilings(prefix, item.get("limits", {}), platform, cpu, memory_mb)
    allowances = {f"usageLimits.{name}": most for name, most in usage.get("usageLimits", {}).items()}
    return Limits(
        tuple(ceilings),
        allowances | {METER_PREFIX + name: most for name, most in entitlements.meters.items()},
        largest,
        tuple(usage.get("enabledPlatforms", [])),
        entitlements.seats,
        entitlements.child_tenants,
        None if entitlements.features is None else frozenset(entitlements.features),
        {
            name: most
            for name, most in entitlements.model_dump(by_alias=True).items()
            if name in DEFAULT_CAPS and most is not None
        },
    )


def _ceilings(prefix: str, limits: Settings, *scope: str | int) -> Iterator[Ceiling]:
    return (Ceiling(f"{prefix}.{measure}", most, measure, scope) for measure, most in limits.items())
