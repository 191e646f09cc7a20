"""Walks up and down the tenant tree, each in one statement."""

from django.db import connection
from django.db.models.expressions import RawSQL

from tenancy.models import Tenant
from tenancy.models.tenant import TenantQuerySet

# Levels of benches below the root.
MAX_DEPTH = 32

# A subquery rather than a join, for which PostgreSQL would scan the whole table at each level.
CHAIN_FROM = """
WITH RECURSIVE chain(id, distance) AS (
    SELECT id, 0 FROM tenancy_tenant WHERE id = {start}
    UNION ALL
    SELECT (SELECT parent_id FROM tenancy_tenant WHERE id = chain.id), distance + 1 FROM chain WHERE id IS NOT NULL
)"""
CHAIN = CHAIN_FROM.format(start="%s")

# Goes down through each tenant `t` for which the condition holds.
SUBTREE_FROM = """
WITH RECURSIVE subtree(id, distance) AS (
    SELECT id, 0 FROM tenancy_tenant WHERE id = {start}
    UNION ALL
    SELECT t.id, subtree.distance + 1 FROM tenancy_tenant t JOIN subtree ON t.parent_id = subtree.id WHERE {through}
)"""
_DOWN = SUBTREE_FROM.format(start="%s", through="t.kind = 'bench'")


def chain(tenant_id: str) -> list[Tenant]:
    """The tenant, then its ancestors up to the root."""
    sql = f"{CHAIN} SELECT t.* FROM chain JOIN tenancy_tenant t ON t.id = chain.id ORDER BY distance"
    return list(Tenant.objects.raw(sql, [tenant_id]))


def subtree_ids(tenant_id: str) -> RawSQL:
    """For `__in`: the tenant and every bench under it."""
    return RawSQL(f"{_DOWN} SELECT id FROM subtree", [tenant_id])


def descendants(tenant_id: str) -> TenantQuerySet:
    return Tenant.objects.filter(id__in=subtree_ids(tenant_id)).exclude(id=tenant_id)


def height(tenant_id: str) -> int:
    """Levels of benches below the tenant."""
    with connection.cursor() as cursor:
        cursor.execute(f"{_DOWN} SELECT max(distance) FROM subtree", [tenant_id])
        return int(cursor.fetchone()[0] or 0)


def customer_of(tenant_id: str) -> str:
    """The bench directly under the root that the tenant is or is under. The root's is the root."""
    with connection.cursor() as cursor:
        cursor.execute(f"{CHAIN} SELECT id FROM chain WHERE id IS NOT NULL ORDER BY distance DESC LIMIT 2", [tenant_id])
        rows = cursor.fetchall()
    return str(rows[-1][0]) if rows else tenant_id
