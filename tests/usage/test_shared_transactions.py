"""Decisions that wait in one process are made in one transaction, and must come out as if made one by one."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import DatabaseError, connection, connections, transaction

from accesspolicy.actions.restructuring import move_bench
from accesspolicy.usage.actions.leases import acquire_lease, release_lease, renew_lease
from accesspolicy.usage.actions.meters import count_use
from accesspolicy.usage.engine import batching, chain, counting
from accesspolicy.usage.engine.limits import Machine
from accesspolicy.usage.models import Lease
from accesspolicy.usage.report import usage_of
from tenancy.errors import Refusal
from tests.support.server import eventually
from tests.support.usage import at, child, entitle, limit, limit_instances, used

SMALL = Machine("linux/amd64", 1, 1024)


def outcome(operation):
    try:
        result = operation()
    except Refusal as refusal:
        return refusal.code, refusal.facts
    return (result.tenant_id, result.cpu, result.expires) if isinstance(result, Lease) else result


@pytest.fixture
def queued(committed_cast, monkeypatch):
    """Lines operations up, in order, behind one that waits for a lock, and then lets them all go."""
    monkeypatch.setattr(batching, "BATCH_SECONDS", 60)
    monkeypatch.setattr(chain, "_BOUND_THE_WAIT", "set_config('lock_timeout', '60s', true)")

    def on_own_connection(operation):
        try:
            return outcome(operation)
        finally:
            connections.close_all()

    def run(*operations, meanwhile=lambda: None):
        first = partial(count_use, at("workbench"), "first", 1)
        with ThreadPoolExecutor(1 + len(operations)) as threads:
            with transaction.atomic():
                first()
                threads.submit(on_own_connection, first)
                eventually(lambda: counting._batcher._latest)
                futures = []
                for operation in operations:
                    futures.append(threads.submit(on_own_connection, operation))
                    eventually(lambda: len(counting._batcher._waiting) == len(futures))
                meanwhile()
            return [future.result() for future in futures]

    return run


@pytest.mark.parametrize("seed", range(3))
def test_together_is_the_same_as_one_by_one(queued, clock, seed):
    dice = random.Random(seed)
    benches = [at(bench) for bench in ("acme", "globex", child("team", "acme").slug, child("free").slug)]
    limit(bench="acme", concurrencyLimits={"maxCpu": 9}, usageLimits={"builds": 2, "wallSeconds": 10_000})
    limit_instances("team", 2)
    entitle("globex", meters={"calls": 10})
    held = [(access, acquire_lease(access, SMALL, ttl_seconds=ttl).id) for access in benches for ttl in (5, 500)]
    clock.shift(60)
    operations = [partial(dice.choice([renew_lease, release_lease]), *lease) for lease in held]
    for _ in range(8):
        machine, kind = SMALL._replace(cpu=dice.randint(1, 4)), dice.choice(["instance", "build"])
        operations.append(partial(acquire_lease, dice.choice(benches), machine, kind=kind))
        operations.append(partial(count_use, dice.choice(benches[1::2]), "calls", dice.randint(1, 5)))
    dice.shuffle(operations)

    with transaction.atomic():
        one_by_one = list(map(outcome, operations)), list(map(usage_of, benches))
        transaction.set_rollback(True)
    assert (queued(*operations), list(map(usage_of, benches))) == one_by_one


@pytest.mark.postgres
def test_they_share_one_commit(queued):
    queued(*(partial(acquire_lease, at(bench), SMALL) for bench in ("acme", "globex", "acme")))
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*), count(DISTINCT xmin::text) FROM usage_lease")
        assert cursor.fetchone() == (3, 1)


def test_repeats_count_once(queued):
    held = acquire_lease(at("acme"), SMALL)
    take, release = partial(acquire_lease, at("acme"), SMALL, key="job"), partial(release_lease, at("acme"), held.id)
    count = partial(count_use, at("acme"), "calls", 7, key="batch")
    assert queued(count, count, take, take, release, release)[:2] == [(7, None)] * 2
    assert (used("acme"), Lease.objects.count(), used("acme", "meters.calls")) == (1, 2, 7)


def test_nobody_reaches_a_lease_of_the_tenant_beside_them(queued):
    ours, theirs = (acquire_lease(at(bench), SMALL, key="job") for bench in ("acme", "globex"))
    renewed, released, repeated = queued(
        partial(renew_lease, at("globex"), theirs.id),
        partial(release_lease, at("acme"), theirs.id),
        partial(acquire_lease, at("acme"), SMALL, key="job"),
    )
    assert (renewed[0], released[0], repeated[0]) == (theirs.tenant_id, "not_found", ours.tenant_id)
    assert used("globex") == 1


def test_a_move_while_they_wait_binds_them(queued):
    team = at(child("team", "acme").slug)
    limit_instances("globex", 1)
    take = partial(acquire_lease, team, SMALL)
    outcomes = queued(take, take, meanwhile=partial(move_bench, team, parent="globex"))
    assert sorted(result[0] for result in outcomes) == ["quota_exceeded", team.tenant_id]


@pytest.mark.parametrize("statement", ["SELECT 1", "SELECT * FROM no_such_table"])
def test_a_fault_fails_only_its_own_operation(queued, statement):
    def fault(pool):
        pool.ledger.charge(pool.chain.ids, pool.id, "meters.calls", 1)
        connection.cursor().execute(statement)
        raise ZeroDivisionError

    globex = at("globex").tenant_id

    def faulty():
        with pytest.raises((ZeroDivisionError, DatabaseError)):
            counting.count_in_pool(globex, fault)

    take = partial(acquire_lease, at("acme"), SMALL)
    queued(take, faulty, take)
    assert (used("acme"), Lease.objects.count(), used("globex", "meters.calls")) == (2, 2, 0)


@pytest.mark.parametrize("text", ['"', "\\", "a,b", "}", "NULL", "\n"])
def test_any_text_as_a_leases_id_is_only_not_found(cast, text):
    assert outcome(partial(release_lease, at("acme"), text))[0] == "not_found"
