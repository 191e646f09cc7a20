"""Locks, each held until the transaction ends. Everyone takes them in this order, so that none can deadlock:

1. `lock_hub`, to found the hub or change what operators set for all of it. Never in a customer's request;
2. `lock_addresses`, to make an account or give one an address;
3. `lock_names`, for whatever else has no row to lock, such as an external id or one person's allowance;
4. `lock_tenants`: benches, then rooms. Name all the benches in one call;
5. the limits' own locks (`accesspolicy.usage.engine.chain`);
6. any other row, such as a workbench's, a share's or a token's.

Hold none while doing work that grows with what a customer stores.

SQLite needs none of them: each of its transactions begins by taking the database's one write lock.
"""

import hashlib

from django.db import connection, transaction

from tenancy.db.sql import on_postgresql
from tenancy.models import Hub

LOCK_TIMEOUT = "10s"

# Whoever inserts a key waits for any open transaction that has inserted it too, even one that has deleted it since.
# Advisory locks would do for a few names, but thousands overflow PostgreSQL's table of them.
_TAKE_KEYS = """
INSERT INTO tenancy_namelock SELECT key FROM unnest(CAST(%(keys)s AS bigint[])) key ORDER BY key;
DELETE FROM tenancy_namelock WHERE key = ANY(CAST(%(keys)s AS bigint[]))"""
_TAKE_TENANTS = "SELECT 1 FROM tenancy_tenant WHERE id = ANY(%(ids)s) ORDER BY kind <> 'bench', id FOR NO KEY UPDATE"


def require_transaction() -> None:
    if not connection.in_atomic_block:
        raise transaction.TransactionManagementError("A lock taken outside a transaction would be released at once.")


def _take(sql: str, **params: object) -> None:
    require_transaction()
    if on_postgresql():
        with connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'; {sql}", params)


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


def lock_tenants(*tenant_ids: str) -> None:
    """Others may still insert rows that refer to them."""
    _take(_TAKE_TENANTS, ids=list(tenant_ids))
