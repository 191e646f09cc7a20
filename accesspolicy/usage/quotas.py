"""What joining, creating, moving and deleting ask of the limits, inside their transactions.

Take every lock on a tenant's row before the first of these calls: `chain` gives the order.
"""

from collections.abc import Collection, Iterator, Sequence, Set
from contextlib import contextmanager
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.chain import (
    Chain,
    Link,
    lock_benches,
    lock_chain,
    lock_pool,
    lock_seats,
    lock_subtree,
    read_chain,
)
from accesspolicy.usage.engine.gauges import Gauge, Totals, announce_thresholds
from accesspolicy.usage.engine.ledger import Ledger
from accesspolicy.usage.engine.limits import CHILD_TENANTS, SEATS
from accesspolicy.usage.engine.pools import recharge, running_under
from accesspolicy.usage.models import Lease
from tenancy.authz.actors import Actor
from tenancy.authz.closed_benches import BenchClosedTo
from tenancy.db import tree
from tenancy.errors import Forbidden
from tenancy.models import Kind, Membership, User
from tenancy.models.membership import MembershipQuerySet
from tenancy.models.tenant import DELETED

# Workbenches and DMs too, whose guests take seats.
_EVERYTHING_UNDER = tree.SUBTREE_FROM.format(start="%s", through=f"t.kind <> '{DELETED}'") + " SELECT id FROM subtree"


def _seated(tenant_id: str) -> MembershipQuerySet:
    people = Membership.objects.active().filter(
        user__isnull=False, tenant_id__in=RawSQL(_EVERYTHING_UNDER, [tenant_id])
    )
    # Someone whom a bench suspended stays listed in its rooms, but cannot enter them.
    return people.filter(Q(tenant__kind=Kind.BENCH) | ~Q(BenchClosedTo("tenant__parent_id", "user_id")))


def count_seats(tenant_id: str) -> int:
    return _seated(tenant_id).values("user_id").distinct().count()


def count_benches(tenant_id: str) -> int:
    return tree.descendants(tenant_id).count()


def _take_seats(chain: Chain, links: Sequence[Link], user_ids: Collection[str] | QuerySet[Any, Any]) -> list[Gauge]:
    limited = [(link, link.limits.seats) for link in links if link.limits.seats is not None]
    if limited:
        lock_seats([link.id for link in chain if link.limits.seats is not None][-1])
    gauges = []
    for link, most in limited:
        seated = _seated(link.id).filter(user_id__in=user_ids).values("user_id")
        if newcomers := User.objects.filter(id__in=user_ids).exclude(id__in=seated).count():
            gauges.append(Gauge(link, SEATS, most, count_seats(link.id)).taking(newcomers, chain))
    return gauges


def _take_benches(chain: Chain, links: Sequence[Link], count: int) -> list[Gauge]:
    if any(link.limits.child_tenants is not None for link in links):
        lock_benches([link.id for link in chain if link.limits.child_tenants is not None][-1])
    return [
        Gauge(link, CHILD_TENANTS, most, count_benches(link.id)).taking(count, chain)
        for link in links
        if (most := link.limits.child_tenants) is not None
    ]


def require_seats(tenant_id: str, user_ids: Collection[str]) -> None:
    """Call before making these people active members. Someone already in a subtree takes no second seat there."""
    chain = lock_chain(tenant_id)
    announce_thresholds(_take_seats(chain, chain.links, user_ids), clock.now())


def foresee_seats(tenant_id: str, people: Set[str]) -> None:
    """Refuses beforehand, with no lock, what `require_seats` would. Any text stands for someone with no account yet."""
    chain = read_chain(tenant_id)
    for link in chain:
        if link.limits.seats is not None:
            seated = set(_seated(link.id).values_list("user_id", flat=True))
            if newcomers := len(people - seated):
                Gauge(link, SEATS, link.limits.seats, len(seated)).taking(newcomers, chain)


def require_capacity_for_bench(parent_id: str) -> None:
    chain = lock_chain(parent_id)
    announce_thresholds(_take_benches(chain, chain.links, 1), clock.now())


def _require_no_escape(actor: Actor, escapes: bool) -> None:
    if escapes and not actor.operator:
        raise Forbidden(
            "operator_required", "This move would escape a limit, an expiry or a suspension. Ask the hub's operator."
        )


def require_room_stays_bound(actor: Actor, old_bench_id: str, new_bench_id: str) -> None:
    """A workbench could otherwise be carried from one trial to the next for ever."""
    new = read_chain(new_bench_id)
    left_behind = [link for link in read_chain(old_bench_id) if link.id not in new.ids]
    _require_no_escape(actor, any(link.expires_at or link.suspended for link in left_behind))


@contextmanager
def moving(actor: Actor, bench_id: str, parent_id: str) -> Iterator[None]:
    """Wraps the change of a bench's parent: refuses it beforehand, and has running use follow it afterwards."""
    new = lock_chain(parent_id)
    old = lock_subtree(bench_id)
    left_behind = [link for link in old.links[1:] if link.id not in new.ids]
    _require_no_escape(actor, any(link.expires_at or link.suspended or link.limits.restricts for link in left_behind))
    entered = [link for link in new if link.id not in old.ids]
    reached = _take_benches(new, entered, 1 + count_benches(bench_id))
    reached += _take_seats(new, entered, _seated(bench_id).values("user_id"))

    for pool in sorted({old.pool, new.pool}):
        lock_pool(pool)
    ledger = Ledger()
    for lease in (running_under(bench_id) | Lease.objects.filter(pool=new.pool)).filter(due__lte=ledger.now):
        ledger.settle(lease)
    ledger.write()
    totals = Totals.of([bench_id, *(link.id for link in entered if link.limits.ceilings)], ledger)
    reached += totals.reserve(entered, totals.running[bench_id])
    yield
    recharge(running_under(bench_id))
    announce_thresholds(reached, ledger.now)


def end_leases(bench_id: str) -> None:
    """Call before deleting a bench with none under it. Its ancestors keep what it used."""
    lock_pool(lock_subtree(bench_id).pool)
    ledger = Ledger()
    for lease in Lease.objects.filter(tenant_id=bench_id, due__isnull=False):
        ledger.stop(lease)
    ledger.write()
