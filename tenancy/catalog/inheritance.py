"""Which row of a name is in force in a tenant. Each answer is one statement, at any depth, and nothing is copied."""

from typing import Any, TypeVar

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from tenancy.authz.access import Access
from tenancy.catalog.models import Credential, Inheritable, Provider
from tenancy.db.tree import CHAIN, SUBTREE_FROM
from tenancy.errors import found

Row = TypeVar("Row", bound=Inheritable)

_REACHING = "FROM chain JOIN {table} r ON r.tenant_id = chain.id AND (r.inherit OR chain.distance = 0)"
_NEAREST = f"{CHAIN} SELECT r.* {_REACHING} WHERE r.name = %s AND chain.distance >= %s ORDER BY chain.distance LIMIT 1"
_NEAREST_OF_EACH_NAME = f"""{CHAIN} SELECT id FROM (
    SELECT r.id, row_number() OVER (PARTITION BY r.name ORDER BY chain.distance) AS place {_REACHING}
) ranked WHERE place = 1"""
_NEAREST_OF_EACH_NAME_ABOVE = _NEAREST_OF_EACH_NAME.replace(_REACHING, f"{_REACHING} WHERE chain.distance > 0")

# Goes down until a bench passes on a provider of its own under that name.
_INHERITING = """t.kind = 'bench'
AND NOT EXISTS (SELECT 1 FROM catalog_provider p WHERE p.tenant_id = t.id AND p.name = %s AND p.inherit)"""
_CREDENTIALS_BELOW = f"""{SUBTREE_FROM.format(start="%s", through=_INHERITING)}
SELECT c.id FROM subtree JOIN catalog_credential c ON c.tenant_id = subtree.id
WHERE c.provider = %s AND subtree.distance > 0
AND NOT EXISTS (SELECT 1 FROM catalog_provider p WHERE p.tenant_id = c.tenant_id AND p.name = c.provider)"""


def _nearest(model: type[Row], tenant_id: str, name: str, *, from_distance: int) -> Row | None:
    sql = _NEAREST.format(table=model._meta.db_table)
    return next(iter(model._default_manager.raw(sql, [tenant_id, name, from_distance])), None)


def _unless_disabled(row: Row | None) -> Row | None:
    return None if row is None or row.disabled else row


def in_force(model: type[Row], tenant_id: str, name: str) -> Row | None:
    return _unless_disabled(_nearest(model, tenant_id, name, from_distance=0))


def from_above(model: type[Row], tenant_id: str, name: str) -> Row | None:
    """What the tenant would inherit if it had no row of this name."""
    return _unless_disabled(_nearest(model, tenant_id, name, from_distance=1))


def passed_down(tenant_id: str, name: str) -> Provider | None:
    """What a child of the tenant inherits under this name."""
    own = Provider.objects.filter(tenant_id=tenant_id, name=name, inherit=True).first()
    return _unless_disabled(own) if own else from_above(Provider, tenant_id, name)


def credentials_below_using(tenant_id: str, provider: str) -> QuerySet[Credential]:
    """The descendants' credentials that use whatever this tenant passes down under the provider's name."""
    return Credential.objects.filter(id__in=RawSQL(_CREDENTIALS_BELOW, [tenant_id, provider, provider]))


def visible_rows(access: Access, model: type[Row], *, include_disabled: bool = False) -> QuerySet[Row]:
    """What is in force. `include_disabled` adds the bench's own disabled rows, never an ancestor's."""
    access.require_see(model.resource)
    nearest = RawSQL(_NEAREST_OF_EACH_NAME.format(table=model._meta.db_table), [access.tenant_id])
    rows = model._default_manager.filter(id__in=nearest)
    enabled = rows.filter(disabled=False)
    return enabled | rows.filter(tenant_id=access.tenant_id) if include_disabled else enabled


def names_from_above(model: type[Row], tenant_id: str) -> QuerySet[Row, dict[str, Any]]:
    """For `__in`: the names for which `from_above` finds a row."""
    nearest = RawSQL(_NEAREST_OF_EACH_NAME_ABOVE.format(table=model._meta.db_table), [tenant_id])
    return model._default_manager.filter(id__in=nearest, disabled=False).values("name")


def visible_row(access: Access, model: type[Row], name: str, *, include_disabled: bool = False) -> Row:
    access.require_see(model.resource)
    row = found(_nearest(model, access.tenant_id, name, from_distance=0))
    return row if include_disabled and row.tenant_id == access.tenant_id else found(_unless_disabled(row))
