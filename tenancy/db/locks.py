"""Locks, each held until the transaction ends. Everyone takes them in this order, so that none can deadlock:

1. `lock_hub`, to found the hub or change what operators set for all of it. Never in a customer's request;
2. `lock_addresses`, to make an account or give one an address;
3. `lock_names`, for whatever else has no row to lock, such as an external id or one person's allowance;
4. `lock_trees`, to move a bench, or to write what depends on rows in several benches of one customer;
5. `lock_tenants`: benches, then rooms. Name all the benches in one call;
6. the limits' own locks (`accesspolicy.usage.engine.chain`);
7. any other row, such as a workbench's, a share's or a token's.

Hold none while doing work that grows with what a customer stores.

SQLite needs none of them: each of its transactions begins by taking the database's one write lock.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection, transaction

from tenancy.db.sql import on_postgresql
from tenancy.db.tree import customer_of
from tenancy.models import Hub, Tenant
from tenancy.models.tenant import DELETED

LOCK_TIMEOUT = "10s"
_timeout = ContextVar("lock_timeout", default=LOCK_TIMEOUT)

# Whoever inserts a key waits for any open transaction that has inserted it too, even one that has deleted it since.
# Advisory locks would do for a few names, but thousands overflow PostgreSQL's table of them.
_TAKE_KEYS = """
INSERT INTO tenancy_namelock SELECT key FROM unnest(CAST(%(keys)s AS bigint[])) key ORDER BY key;
DELETE FROM tenancy_namelock WHERE key = ANY(CAST(%(keys)s AS bigint[]))"""
_TAKE_ALL_TREES = "SELECT pg_advisory_xact_lock(hashtextextended('trees', 0))"
_TAKE_TREES = """
SELECT pg_advisory_xact_lock_shared(hashtextextended('trees', 0));
SELECT pg_advisory_xact_lock(hashtextextended('tree ' || top, 0)) FROM unnest(%(tops)s::text[]) top ORDER BY top"""
# A deleted bench would sort as a room does, so writers before and after its deletion would disagree on the order.
_TAKE_TENANTS = f"""
SELECT 1 FROM tenancy_tenant WHERE id = ANY(%(ids)s) AND kind <> '{DELETED}'
ORDER BY kind <> 'bench', id FOR NO KEY UPDATE"""


def require_transaction() -> None:
    if not connection.in_atomic_block:
        raise transaction.TransactionManagementError("A lock taken outside a transaction would be released at once.")


def _take(sql: str, **params: list[str] | list[int]) -> None:
    require_transaction()
    if on_postgresql():
        with connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL lock_timeout = '{_timeout.get()}'; {sql}", params)


@contextmanager
def giving_way() -> Iterator[None]:
    """For work that can be tried again. It gives up on a lock long before PostgreSQL would look for a deadlock."""
    previous = _timeout.set("100ms")
    try:
        _take("")
        yield
    finally:
        _timeout.reset(previous)


def lock_hub() -> Hub:
    _take("")
    return Hub.objects.select_for_update(no_key=True).get_or_create()[0]


def lock_addresses(*addresses: str) -> None:
    """Name them all in one call. Only those who name one of the same addresses wait."""
    lock_names(*(f"address {address.lower()}" for address in addresses))


def lock_names(*names: str) -> None:
    """Name them all in one call."""
    keys = {int.from_bytes(hashlib.sha256(name.encode(errors="replace")).digest()[:8], signed=True) for name in names}
    _take(_TAKE_KEYS, keys=list(keys))


def lock_person(user_id: str | None) -> None:
    """Orders a person's making of benches with itself, and with the deletion of their account."""
    if user_id:
        lock_names(f"person {user_id}")


def lock_trees(*tenant_ids: str) -> None:
    """Locks each customer's whole tree that one of these is in. The root's is every tree."""
    require_transaction()
    while on_postgresql():
        tops = set(map(customer_of, tenant_ids))
        whole_hub = Tenant.objects.filter(id__in=tops, parent=None).exists()
        with transaction.atomic():
            _take(_TAKE_ALL_TREES if whole_hub else _TAKE_TREES, tops=list(tops))
            if tops == set(map(customer_of, tenant_ids)):
                return
            # One was moved meanwhile. Rolling back lets go of the wrong locks.
            transaction.set_rollback(True)


def lock_tenants(*tenant_ids: str) -> None:
    """Others may still insert rows that refer to them. Ask afterwards whether they still exist."""
    _take(_TAKE_TENANTS, ids=list(tenant_ids))
