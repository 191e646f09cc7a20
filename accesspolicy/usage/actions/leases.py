"""Takes, renews and releases leases."""

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.chain import Chain
from accesspolicy.usage.engine.counting import count_in_pool
from accesspolicy.usage.engine.ledger import machine_of
from accesspolicy.usage.engine.limits import BUILDS, TALLIED_PER_SHOWN, UNIT_MINUTES, Machine
from accesspolicy.usage.engine.pools import LeaseName, Pool
from accesspolicy.usage.models import Lease
from tenancy.authz.access import Access
from tenancy.errors import Conflict, found

DEFAULT_TTL_SECONDS = 300
MAX_TTL_SECONDS = 3600


def key_reused() -> Conflict:
    return Conflict("key_reused", "That key was used for a different request. Send a new key.", field="key")


def _remembered(pool: Pool) -> Lease | None:
    return pool.lease if pool.lease and pool.lease.expires > pool.now - clock.MEMORY else None


def _require_machine_allowed(chain: Chain, machine: Machine) -> None:
    for link in chain:
        platforms, largest = link.limits.platforms, link.limits.largest.get(machine.platform)
        if platforms and machine.platform not in platforms:
            detail = f"{link.name} may not use {machine.platform}, only {', '.join(platforms)}."
            raise Conflict("platform_not_enabled", detail, limit="enabledPlatforms", tenantId=link.id)
        if largest is None:
            continue
        for name, unit, most, requested in [
            ("cpu", "CPUs", largest.cpu, machine.cpu),
            ("memoryMb", "MB of memory", largest.memory_mb, machine.memory_mb),
        ]:
            if most and requested > most:
                raise Conflict(
                    "shape_too_large",
                    f"A {machine.platform} machine of {link.name} has at most {most:,} {unit}, not {requested:,}.",
                    limit=f"perPlatformLimits.{machine.platform}.shapeLimits.largestAcceptableShape.{name}",
                    max=most,
                    requested=requested,
                    tenantId=link.id,
                )


def _require_time_left(pool: Pool, machine: Machine, ttl_seconds: int) -> None:
    for gauge in pool.time_gauges():
        if gauge.room <= 0:
            tallied = ttl_seconds * clock.SECOND * (machine.units if gauge.path == UNIT_MINUTES else 1)
            raise gauge.exceeded(-(-tallied // TALLIED_PER_SHOWN[gauge.path]))


def acquire_lease(
    access: Access,
    machine: Machine,
    *,
    kind: str = "instance",
    ttl_seconds: int = DEFAULT_TTL_SECONDS,
    key: str | None = None,
) -> Lease:
    access.actor.require_operator()

    def acquire(pool: Pool) -> Lease:
        if earlier := _remembered(pool):
            if (machine_of(earlier), earlier.kind) != (machine, kind):
                raise key_reused()
            return earlier
        chain = pool.chain
        chain.require_in_service()
        _require_machine_allowed(chain, machine)
        _require_time_left(pool, machine, ttl_seconds)
        pool.reached += pool.totals.reserve(chain, {machine: 1})
        if kind == "build":
            pool.reached += [gauge.taking(1) for gauge in pool.totals.of_allowances(chain, [BUILDS])]
            pool.ledger.charge(chain.ids, pool.id, BUILDS, 1)
        if pool.lease:
            Lease.objects.filter(id=pool.lease.id).delete()
        lease = Lease(
            tenant_id=access.tenant_id,
            key=key,
            kind=kind,
            **machine._asdict(),
            ttl_seconds=ttl_seconds,
            started=pool.now,
            charged_until=pool.now,
            expires=pool.now + ttl_seconds * clock.SECOND,
        )
        pool.ledger.start(lease, chain.ids, pool.id)
        return lease

    return count_in_pool(access.tenant_id, acquire, LeaseName(access.tenant_id, "key", key) if key else None)


def renew_lease(access: Access, lease_id: str, *, ttl_seconds: int | None = None) -> Lease:
    """For its time to live from now. It keeps its room even if a limit has been lowered since."""
    access.actor.require_operator()

    def renew(pool: Pool) -> Lease:
        lease = found(_remembered(pool))
        if lease.due is None:
            raise Conflict("lease_ended", "This lease has lapsed or was released. Take a new one.")
        pool.chain.require_in_service()
        _require_time_left(pool, machine_of(lease), ttl_seconds or lease.ttl_seconds)
        lease.ttl_seconds = ttl_seconds or lease.ttl_seconds
        pool.ledger.hold_until(lease, pool.now + lease.ttl_seconds * clock.SECOND)
        return lease

    return count_in_pool(access.tenant_id, renew, LeaseName(access.tenant_id, "id", lease_id))


def release_lease(access: Access, lease_id: str) -> None:
    """Safe to repeat."""
    access.actor.require_operator()

    def release(pool: Pool) -> None:
        lease = found(_remembered(pool))
        if lease.due is not None:
            lease.expires = pool.now
            pool.ledger.stop(lease)

    count_in_pool(access.tenant_id, release, LeaseName(access.tenant_id, "id", lease_id))
