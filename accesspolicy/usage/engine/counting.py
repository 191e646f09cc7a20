"""Runs each decision about use under its pool's lock.

Decisions that are waiting in one process share a transaction. Each sees what those before it counted, and none is
answered before the commit. If a fault rolls them back, each is tried again by itself.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from django.db import connection, transaction
from django.db.models import QuerySet

from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.batching import Batch, Batcher
from accesspolicy.usage.engine.chain import Chain, lock_as_guessed, lock_those_free, read_chain
from accesspolicy.usage.engine.pools import LeaseName, Pool, Pools, WrongGuess
from accesspolicy.usage.models import Lease
from tenancy.errors import NotFound, Refusal

T = TypeVar("T")

# Each tenant's chain as this process last saw it. Only ever a guess at what to lock, which is checked once locked.
_last_seen: dict[str, Chain] = {}
_MAX_LAST_SEEN = 10_000


@dataclass(eq=False, slots=True)
class _Job:
    decide: Callable[[Pool], Any]
    lease: LeaseName | None
    chain: Chain
    # Another transaction held one of its locks, so it should wait for them rather than try again.
    contended: bool = False
    # It was rolled back along with others, and may be the one at fault.
    alone: bool = False
    done: bool = False
    result: Any = None
    error: Exception | None = None


_batcher = Batcher[_Job]()


def count_in_pool(tenant_id: str, decide: Callable[[Pool], T], lease: LeaseName | None = None) -> T:
    """`decide` may run on another thread, and must refuse before it changes anything.

    A refusal still commits what was settled, so that it is settled only once.
    """
    job = _Job(decide, lease, _guess(tenant_id))
    while not job.done:
        job.chain = _guess(tenant_id)
        if job.alone or connection.in_atomic_block:
            # A caller in a transaction may hold locks, see what others cannot, or roll back.
            _run(Batch(job), shared=False)
            continue
        with _batcher.wait(job) as batch:
            if batch:
                _run(batch, shared=True)
    if job.error:
        raise job.error
    return cast(T, job.result)


def settle_due(leases: QuerySet[Lease]) -> None:
    """Pool by pool, so that none stays locked for long."""
    for tenant_id in set(leases.filter(due__lte=clock.now()).values_list("tenant_id", flat=True)):
        try:
            count_in_pool(tenant_id, lambda pool: None)
        except NotFound:
            continue


def _guess(tenant_id: str) -> Chain:
    if (chain := _last_seen.get(tenant_id)) is None:
        if len(_last_seen) >= _MAX_LAST_SEEN:
            _last_seen.clear()
        chain = _last_seen[tenant_id] = read_chain(tenant_id)
    return chain


def _run(batch: Batch[_Job], *, shared: bool) -> None:
    """One transaction. It waits only for its own job's locks, before it holds any other, and so cannot deadlock."""
    jobs, outcomes = batch.jobs[:1], []
    try:
        with transaction.atomic():
            lock_as_guessed(jobs[0].chain)
            if shared:
                jobs += _gather(batch)
            outcomes = _decide(jobs)
    except WrongGuess as wrong:
        for tenant_id in wrong.tenant_ids:
            _last_seen.pop(tenant_id, None)
        return
    except Exception as error:
        if len(jobs) > 1 and not outcomes:
            for job in jobs:
                job.alone = True
            return
        # Not tried again: a commit that seemed to fail may have counted.
        outcomes = [(None, error)] * len(jobs)
    for job, (result, failure) in zip(jobs, outcomes, strict=True):
        job.result, job.error, job.done = result, failure, True


def _gather(batch: Batch[_Job]) -> list[_Job]:
    own = batch.jobs[0]
    named = {own.lease}

    def fits(job: _Job) -> bool:
        # A second job about one lease must read what the first wrote.
        if (job.lease and job.lease in named) or (job.contended and job.chain.pool != own.chain.pool):
            return False
        named.add(job.lease)
        return True

    taken = _batcher.take(batch, fits)
    for job, locked in zip(taken, lock_those_free([job.chain for job in taken]), strict=True):
        job.contended = not locked
    return [job for job in taken if not job.contended]


def _decide(jobs: Sequence[_Job]) -> list[tuple[Any, Exception | None]]:
    pools = Pools([job.chain for job in jobs], [job.lease for job in jobs if job.lease])
    outcomes: list[tuple[Any, Exception | None]] = []
    for job in jobs:
        pool = pools.open(job.chain, job.lease)
        try:
            outcomes.append((job.decide(pool), None))
        except Refusal as refusal:
            pool.reached.clear()
            outcomes.append((None, refusal))
    pools.write()
    return outcomes
