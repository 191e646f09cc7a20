"""Row locks, held until the transaction ends. Take the hub's before any tenant's.

SQLite ignores them, and needs none: each of its transactions begins by taking the database's one write lock.
"""

from django.db import connection

from tenancy.models import Hub, Tenant

LOCK_TIMEOUT = "10s"


def _bound_the_wait() -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'")


def lock_hub() -> Hub:
    _bound_the_wait()
    return Hub.objects.select_for_update(no_key=True).get_or_create()[0]


def lock_tenants(*tenant_ids: str) -> None:
    _bound_the_wait()
    # In id order, so that two callers cannot deadlock; `no_key` lets others insert rows that refer to these.
    list(Tenant.objects.filter(id__in=tenant_ids).order_by("id").select_for_update(no_key=True).values_list("id"))
