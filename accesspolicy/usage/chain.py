"""A tenant and its ancestors with the limits of each, and the locks that hold them still.

Locks are taken in this order, and held until the transaction ends:

1. the hub's row, then tenants' rows (`tenancy.locks`);
2. the chain. Whoever counts something shares a lock on each tenant in it. Whoever changes a tenant's policies, moves
   it or deletes it takes that one tenant's alone, last, and so waits for its subtree only;
3. a pool's. A pool is the subtree of the topmost tenant with a limit, or else a single tenant, so only tenants that
   have a limit in common wait for one another. Only a move takes two, and moves hold the hub.

The last two are PostgreSQL's advisory locks, which write nothing. SQLite has its one write lock instead.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from accesspolicy.usage.limits import Limits, limits_in
from accesspolicy.usage.statements import Read, Row
from tenancy.access import tenant_expired
from tenancy.errors import Conflict, NotFound
from tenancy.locks import LOCK_TIMEOUT
from tenancy.sql import fetch_prepared
from tenancy.tree import CHAIN

# Subqueries, because a join would be planned for a hundred ancestors and scan each table.
_OF_TENANT = "(SELECT {} FROM tenancy_tenant WHERE id = chain.id)"
_OF_POLICY = "(SELECT {} FROM usage_policy WHERE tenant_id = chain.id)"
_LINK = [
    *map(_OF_TENANT.format, ["name", "expires_at"]),
    *map(_OF_POLICY.format, ["suspended_at", "usage", "entitlements"]),
]
_READ = f"{CHAIN} SELECT distance, id, {', '.join(_LINK)} FROM chain WHERE id IS NOT NULL"

_BOUND_THE_WAIT = f"set_config('lock_timeout', '{LOCK_TIMEOUT}', true)"
_SHARED = "pg_advisory_xact_lock_shared(hashtextextended({}, 0))"
_ALONE = "pg_advisory_xact_lock(hashtextextended(%s, 0))"
_SHARE_CHAIN = f"{CHAIN} SELECT id, {_BOUND_THE_WAIT}, {_SHARED.format('id')} FROM chain ORDER BY distance DESC"


class Link(NamedTuple):
    id: str
    name: str
    expires_at: datetime | None
    suspended: bool
    limits: Limits


@dataclass(frozen=True, slots=True)
class Chain:
    """Nearest first."""

    links: tuple[Link, ...]

    def __iter__(self) -> Iterator[Link]:
        return iter(self.links)

    @property
    def ids(self) -> list[str]:
        return [link.id for link in self.links]

    @property
    def pool(self) -> str:
        return next((link for link in reversed(self.links) if link.limits.counts_use), self.links[0]).id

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

    def require_in_service(self) -> None:
        if (expires_at := self.expires_at) and expires_at <= timezone.now():
            raise tenant_expired()
        if link := self.suspended:
            raise Conflict(
                "tenant_suspended", f"{link.name} is suspended. The hub's operator can resume it.", tenantId=link.id
            )


def read_chain(tenant_id: str) -> Chain:
    return chain_from(chain_read(tenant_id).rows())


def chain_read(tenant_id: str) -> Read:
    return Read(_READ, [tenant_id], 7)


def chain_from(rows: list[Row]) -> Chain:
    if not rows:
        raise NotFound
    return Chain(
        tuple(
            Link(link_id, name, _aware(expires_at), bool(suspended_at), limits_in(usage or "{}", entitlements or "{}"))
            for _, link_id, name, expires_at, suspended_at, usage, entitlements in sorted(rows)
        )
    )


def _aware(stored: datetime | str | None) -> datetime | None:
    # SQLite gives a computed column as text, and any time without its zone.
    moment = datetime.fromisoformat(stored) if isinstance(stored, str) else stored
    return moment.replace(tzinfo=UTC) if moment and not moment.tzinfo else moment


def lock_chain(tenant_id: str) -> Chain:
    """Until the transaction ends, no tenant in it is moved, deleted or given other policies."""
    if connection.vendor != "postgresql":
        return read_chain(tenant_id)
    while True:
        locked = {row[0] for row in fetch_prepared(_SHARE_CHAIN, [tenant_id])}
        chain = read_chain(tenant_id)
        # They differ if a move ended while we waited.
        if locked.issuperset(chain.ids):
            return chain


def lock_subtree(tenant_id: str) -> Chain:
    """Also stops all counting in the tenant's subtree. The caller has locked its row, so it is the only one asking."""
    lock_chain(tenant_id)
    _take(tenant_id)
    return read_chain(tenant_id)


def lock_pool(pool: str) -> None:
    _take(f"pool {pool}")


def lock_as_guessed(chain: Chain) -> None:
    """Locks a chain as it was last seen, and its pool, in one statement. Roll back if it turns out to have changed."""
    if connection.vendor == "postgresql":
        shared = ", ".join([_SHARED.format("%s")] * len(chain.links))
        fetch_prepared(f"SELECT {_BOUND_THE_WAIT}, {shared}, {_ALONE}", [*chain.ids[::-1], f"pool {chain.pool}"])


def lock_seats(tenant_id: str) -> None:
    """Apart from the pool's lock, so that a long import of people delays no lease."""
    _take(f"seats {tenant_id}")


def _take(name: str) -> None:
    if connection.vendor == "postgresql":
        fetch_prepared(f"SELECT {_ALONE}", [name])
