"""A tenant and its ancestors with the limits of each, and the locks that hold them still.

These locks come after the tenants' rows (`tenancy.db.locks`), in this order, and are held until the transaction ends:

1. the chain. Whoever counts something shares a lock on each tenant in it. Whoever changes a tenant's policies, moves
   it or deletes it takes that one tenant's alone, last, and so waits for its subtree only;
2. the count of benches, then of seats, under the topmost tenant that limits it;
3. a pool's. A pool is the subtree of the topmost tenant with a limit, or else a single tenant, so only tenants that
   have a limit in common wait for one another. Only a move waits for two, in the order of their ids.

They are PostgreSQL's advisory locks, which write nothing. SQLite has its one write lock instead.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from django.utils import timezone

from accesspolicy.usage.engine.limits import Limits, limits_in
from accesspolicy.usage.engine.statements import Read, Row
from tenancy.authz.access import tenant_expired
from tenancy.db.locks import LOCK_TIMEOUT, require_transaction
from tenancy.db.sql import as_array, execute_prepared, fetch_prepared, on_postgresql
from tenancy.db.tree import CHAIN
from tenancy.errors import Conflict, NotFound
from tenancy.models.tenant import DELETED, Tenant

_LINKS = f"""
SELECT t.id, t.parent_id, t.name, t.expires_at, p.suspended_at, p.usage, p.entitlements
FROM tenancy_tenant t LEFT JOIN usage_policy p ON p.tenant_id = t.id WHERE t.id = ANY(%s) AND t.kind <> '{DELETED}'"""

_BOUND_THE_WAIT = f"set_config('lock_timeout', '{LOCK_TIMEOUT}', true)"
_PLANNING = {
    # Or the combined read would be planned anew on each run, once its tables had grown.
    "plan_cache_mode": "force_generic_plan",
    # A plan that was made while a table was small must not go on reading all of it.
    "enable_seqscan": "off",
    # A walk marks the index entries of ended leases dead. A bitmap scan would visit each again, until a vacuum.
    "enable_bitmapscan": "off",
    "jit": "off",
}
_PLAN_ONCE = ", ".join(f"set_config('{name}', '{value}', true)" for name, value in _PLANNING.items())
_SHARED = "pg_advisory_xact_lock_shared(hashtextextended({}, 0))"
_ALONE = "pg_advisory_xact_lock(hashtextextended(%s, 0))"
_THOSE_HELD = """
SELECT name FROM unnest(CAST(%s AS text[])) name WHERE NOT pg_try_advisory_xact_lock_shared(hashtextextended(name, 0))
UNION ALL
SELECT name FROM unnest(CAST(%s AS text[])) name WHERE NOT pg_try_advisory_xact_lock(hashtextextended(name, 0))"""
_FIND_CHAIN = f"{CHAIN} SELECT id FROM chain"
_SHARE_CHAIN = f"{CHAIN} SELECT id, {_BOUND_THE_WAIT}, {_SHARED.format('id')} FROM chain ORDER BY distance DESC"


class Link(NamedTuple):
    id: str
    name: str
    expires_at: datetime | None
    suspended: bool
    limits: Limits


@dataclass(frozen=True)
class Chain:
    """Nearest first."""

    links: tuple[Link, ...]

    def __iter__(self) -> Iterator[Link]:
        return iter(self.links)

    @cached_property
    def ids(self) -> list[str]:
        return [link.id for link in self.links]

    @cached_property
    def limited_ids(self) -> list[str]:
        return [link.id for link in self.links if link.limits.counts_use]

    @property
    def pool(self) -> str:
        return self.limited_ids[-1] if self.limited_ids else self.links[0].id

    @property
    def expires_at(self) -> datetime | None:
        return min((link.expires_at for link in self.links if link.expires_at), default=None)

    @property
    def suspended(self) -> Link | None:
        return next((link for link in self.links if link.suspended), None)

    @property
    def features(self) -> list[str]:
        listed = [link.limits.features for link in self.links if link.limits.features is not None]
        return sorted(frozenset.intersection(*listed)) if listed else []

    def name_of(self, link: Link) -> str:
        """For a refusal, whose reader may have no right to see the ancestors."""
        return link.name if link is self.links[0] else "a parent bench"

    def require_in_service(self) -> None:
        if (expires_at := self.expires_at) and expires_at <= timezone.now():
            raise tenant_expired()
        if link := self.suspended:
            raise Conflict(
                "tenant_suspended", f"{link.name} is suspended. The hub's operator can resume it.", tenantId=link.id
            )


def read_chain(tenant_id: str) -> Chain:
    return _chain_found_by(_FIND_CHAIN, tenant_id)


def lock_chain(tenant_id: str) -> Chain:
    """Until the transaction ends, no tenant in it is moved, deleted or given other policies."""
    require_transaction()
    return _chain_found_by(_SHARE_CHAIN if on_postgresql() else _FIND_CHAIN, tenant_id)


def _chain_found_by(sql: str, tenant_id: str) -> Chain:
    while ids := [row[0] for row in fetch_prepared(sql, [tenant_id]) if row[0]]:
        if chain := chain_from(tenant_id, links_read(ids).rows()):
            return chain
        if not Tenant.objects.filter(id=tenant_id).exists():
            break
    raise NotFound


def links_read(ids: Iterable[str]) -> Read:
    return Read(_LINKS, [as_array(ids)], 7)


def chain_from(tenant_id: str, rows: list[Row]) -> Chain | None:
    """None if these tenants do not lead up to the root, because a move or a deletion came between."""
    by_id, links = {row[0]: row for row in rows}, []
    above: str | None = tenant_id
    while above in by_id:
        link_id, above, name, expires_at, suspended_at, usage, entitlements = by_id[above]
        limits = limits_in(usage or "{}", entitlements or "{}")
        links.append(Link(link_id, name, _aware(expires_at), bool(suspended_at), limits))
    return Chain(tuple(links)) if above is None else None


def _aware(moment: datetime | None) -> datetime | None:
    # SQLite gives a time without its zone.
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment


def lock_subtree(tenant_id: str) -> Chain:
    """Also stops all counting in the tenant's subtree. The caller has locked its row, so it is the only one asking."""
    lock_chain(tenant_id)
    _take(tenant_id)
    return read_chain(tenant_id)


def lock_pool(pool: str) -> None:
    _take(_pool_lock(pool))


def lock_as_guessed(chain: Chain) -> None:
    """Locks a chain as it was last seen, and its pool, in one statement. Roll back if it turns out to have changed."""
    if on_postgresql():
        shared = ", ".join([_SHARED.format("%s")] * len(chain.links))
        sql = f"SELECT {_BOUND_THE_WAIT}, {_PLAN_ONCE}, {shared}, {_ALONE}"
        execute_prepared(sql, [*chain.ids[::-1], _pool_lock(chain.pool)])


def lock_those_free(chains: Sequence[Chain]) -> list[bool]:
    """Like `lock_as_guessed`, but waits for none, and so needs no order. Says of each whether it is now locked."""
    if not (chains and on_postgresql()):
        return [True] * len(chains)
    tenant_ids = {tenant_id for chain in chains for tenant_id in chain.ids}
    pools = {_pool_lock(chain.pool) for chain in chains}
    held = {name for (name,) in fetch_prepared(_THOSE_HELD, [as_array(tenant_ids), as_array(pools)])}
    return [held.isdisjoint([*chain.ids, _pool_lock(chain.pool)]) for chain in chains]


def lock_benches(tenant_id: str) -> None:
    _take(f"benches {tenant_id}")


def lock_seats(tenant_id: str) -> None:
    """Apart from the pool's lock, so that a long import of people delays no lease."""
    _take(f"seats {tenant_id}")


def _pool_lock(pool: str) -> str:
    return f"pool {pool}"


def _take(name: str) -> None:
    require_transaction()
    if on_postgresql():
        fetch_prepared(f"SELECT {_ALONE}", [name])
