"""Caps: the limits that hold even when nobody has set them.

They take no lock, so additions made at the same moment can pass one by a few.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.db import transaction

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.chain import Chain, Link, read_chain
from accesspolicy.usage.engine.gauges import Gauge, announce_thresholds
from accesspolicy.usage.engine.limits import DEFAULT_CAPS
from accesspolicy.usage.holdings import COUNTERS
from tenancy.caps import Cap
from tenancy.db import tree
from tenancy.db.sql import as_array, fetch_prepared

MB = 1024 * 1024

_BENCHES = tree.SUBTREE_FROM.format(start="%s", through="t.kind = 'bench' AND (t.shares_caps OR %s)")
# Spent ones too, so it is quick and never too low.
_INVITE_ROWS = f"""{_BENCHES} SELECT sum((SELECT count(*) FROM accesspolicy_invite WHERE tenant_id = s.id) + (
    SELECT COALESCE(sum((SELECT count(*) FROM accesspolicy_invite WHERE tenant_id = r.id)), 0)
    FROM tenancy_tenant r WHERE r.parent_id = s.id AND r.kind = 'workbench')) FROM subtree s"""
_BENCHES += " SELECT id FROM subtree"
_WITH_OWN_CAPS = "SELECT id FROM tenancy_tenant WHERE id = ANY(%s) AND kind = 'bench' AND NOT shares_caps"

# Counting these costs far more than making one. So after a count, this process lets a small part of the room that it
# found go uncounted for a moment: by tenant id and cap, how many and until when.
_COSTLY_TO_COUNT = (Cap.INVITES, Cap.DIRECTORY_USERS)
_uncounted: dict[tuple[str, Cap], tuple[int, float]] = {}
_UNCOUNTED_SHARE, _UNCOUNTED_SECONDS, _MOST_REMEMBERED = 100, 5, 10_000


class Bound(NamedTuple):
    """A cap on a bench and on benches under it: all of them if it was set, and by default those that share its caps."""

    cap: Cap
    link: Link
    max: int
    is_set: bool

    def held(self) -> int:
        return COUNTERS[self.cap]([id_ for (id_,) in fetch_prepared(_BENCHES, [self.link.id, self.is_set])])

    def held_at_most(self, amount: int) -> int:
        """Exact wherever adding the amount could reach a threshold."""
        if self.cap == Cap.INVITES:
            rows = int(fetch_prepared(_INVITE_ROWS, [self.link.id, self.is_set])[0][0] or 0)
            if rows + amount < self.max // 2:
                return rows
        return self.held()

    def shown(self, count: int) -> int:
        return -(-count // MB) if self.cap == Cap.STORAGE_MB else count

    def gauge(self, count: int) -> Gauge:
        return Gauge(self.link, self.cap.value, self.max, self.shown(count))

    def taking(self, count: int, amount: int, chain: Chain) -> Gauge:
        if self.shown(count + amount) > self.max:
            raise self.gauge(count).exceeded(max(self.shown(amount), 1), chain)
        return self.gauge(count + amount)


def _bounds(chain: Chain, *caps: Cap) -> Iterator[Bound]:
    own = {id_ for (id_,) in fetch_prepared(_WITH_OWN_CAPS, [as_array(chain.ids)])}
    holder, root = next(link for link in chain if link.id in own), chain.links[-1]
    for cap in caps:
        setters = [link for link in chain if cap in link.limits.caps]
        yield from (Bound(cap, link, link.limits.caps[cap], True) for link in setters)
        # The root's setting is for the whole hub, and must not let one customer use all of it.
        if not setters or (setters == [root] and holder is not root):
            yield Bound(cap, holder, DEFAULT_CAPS[cap], False)


def tightest_bounds(tenant_id: str, *caps: Cap) -> dict[Cap, Bound]:
    """For what the caller counts itself, such as streams: count them by each bound's `link.id`, up to its `max`."""
    bounds = sorted(_bounds(read_chain(tenant_id), *caps), key=lambda bound: -bound.max)
    return {bound.cap: bound for bound in bounds}


def require_capacity(tenant_id: str, cap: Cap, amount: int) -> None:
    """Actions call it through `tenancy.caps.require_under_cap`."""
    if cap in _COSTLY_TO_COUNT:
        left, until = _uncounted.get((tenant_id, cap), (0, 0))
        if amount <= left and time.monotonic() < until:
            _uncounted[tenant_id, cap] = (left - amount, until)
            return
    chain = read_chain(tenant_id)
    gauges = [bound.taking(bound.held_at_most(amount), amount, chain) for bound in _bounds(chain, cap)]
    with transaction.atomic(savepoint=False):
        announce_thresholds(gauges, clock.now())
    if cap in _COSTLY_TO_COUNT:
        if len(_uncounted) >= _MOST_REMEMBERED:
            _uncounted.clear()
        left = min(gauge.room for gauge in gauges) // _UNCOUNTED_SHARE
        _uncounted[tenant_id, cap] = (left, time.monotonic() + _UNCOUNTED_SECONDS)


@contextmanager
def receiving(bench_id: str) -> Iterator[None]:
    """Wraps a move into the bench, inside a transaction, and refuses it if what arrives passes a cap."""
    chain = read_chain(bench_id)
    before = [(bound, bound.held()) for bound in _bounds(chain, *COUNTERS)]
    yield
    for bound, count in before:
        if (arrived := bound.held() - count) > 0:
            bound.taking(count, arrived, chain)


def cap_gauges(tenant_id: str) -> list[Gauge]:
    """Each bound of each cap that the hub counts."""
    return [bound.gauge(bound.held()) for bound in _bounds(read_chain(tenant_id), *COUNTERS)]
