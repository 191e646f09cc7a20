from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, connections, transaction

from accesspolicy.actions.restructuring import delete_bench
from tenancy.db.locks import giving_way, lock_addresses, lock_hub, lock_names, lock_tenants
from tenancy.models import NameLock, Tenant
from tests.support.racing import race
from tests.support.server import eventually
from tests.support.usage import at

CROWD = [f"person{number}@example.org" for number in range(20_000)]


def lock_elsewhere(address):
    try:
        with transaction.atomic():
            lock_addresses(address)
    finally:
        connections.close_all()


def someone_waits():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return cursor.fetchone()


@pytest.mark.parametrize("lock", [lock_hub, lock_addresses, lock_names, lock_tenants])
def test_a_lock_outside_a_transaction_raises(transactional_db, lock):
    with pytest.raises(transaction.TransactionManagementError):
        lock()


@pytest.mark.postgres
def test_a_large_batch_holds_back_only_its_own_addresses(transactional_db):
    with ThreadPoolExecutor() as pool:
        with transaction.atomic():
            lock_addresses(*CROWD)
            lock_addresses(CROWD[0])
            pool.submit(lock_elsewhere, "bystander@example.org").result()
            same = pool.submit(lock_elsewhere, CROWD[7].upper())
            eventually(someone_waits)
        same.result()
    assert not NameLock.objects.exists()


@pytest.mark.postgres
def test_a_deleted_bench_has_no_place_in_the_order_of_locks(committed_cast):
    live, deleted = committed_cast.acme.id, committed_cast.globex.id
    delete_bench(at(deleted))

    def lock_both():
        with transaction.atomic(), giving_way():
            lock_tenants(live, deleted)
        return "locked"

    with transaction.atomic():
        Tenant._base_manager.select_for_update().get(id=deleted)
        assert race(lock_both) == ["locked"]
