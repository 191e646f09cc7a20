"""Validates, audits and deletes a team's rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.admin.utils import NestedObjects
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.db import DEFAULT_DB_ALIAS, IntegrityError, transaction
from django.db.models import JSONField, Model
from pydantic.alias_generators import to_camel

from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.gate import enter_locked
from tenancy.errors import Conflict, Invalid
from tenancy.extensions.export import row_data
from tenancy.extensions.scope import is_scoped, require
from tenancy.models import TenantModel
from tenancy.text.json import has_huge_number


@contextmanager
def writing(access: Access) -> Iterator[Access]:
    """One transaction under the bench's lock. Read the row inside it, so that no other write is lost."""
    try:
        with transaction.atomic():
            yield enter_locked(access)
    except IntegrityError:
        # The database's own message would quote values.
        raise Conflict("conflict", "That conflicts with what is stored already.") from None


def validate_row(row: Model) -> None:
    """The model's own rules. Forms and serializers skip every constraint that names the tenant."""
    for field in row._meta.concrete_fields:
        if isinstance(field, JSONField) and has_huge_number(field.value_from_object(row)):
            raise Invalid("invalid", "Write a number beyond 64 bits as text.", field=to_camel(field.name))
    try:
        row.clean()
        row.validate_unique()
        row.validate_constraints()
    except ValidationError as failure:
        name, errors = next(iter(failure.update_error_dict({}).items()))
        detail, field_name = errors[0].messages[0], None if name == NON_FIELD_ERRORS else to_camel(name)
        if errors[0].code in ("unique", "unique_together"):
            raise Conflict("duplicate", detail.replace("Tenant and ", ""), field=field_name) from None
        raise Invalid("invalid", detail, field=field_name) from None


def _event(row: Model, happened: str) -> str:
    return f"{row._meta.label_lower}.{happened}"


def stored_data(row: Model) -> dict[str, Any]:
    return row_data(type(row)._base_manager.get(pk=row.pk))


def record_saved(access: Access, row: TenantModel, before: dict[str, Any] | None) -> None:
    """`before` is the row's `stored_data` from before the change, or None for a new row."""
    if before is None:
        audit.record(access, _event(row, "created"), row, after=stored_data(row))
    else:
        audit.record_change(access, _event(row, "updated"), row, before, stored_data(row))


def doomed_rows(access: Access, row: TenantModel) -> dict[type[Model], list[Any]]:
    """The row, and the team's rows that would go with it. The actor must be free to delete every one."""
    require(access, "manage", type(row), row.pk)
    collector = NestedObjects(using=DEFAULT_DB_ALIAS)
    collector.collect([row])
    collected: dict[Any, Any] = collector.model_objs
    doomed = {model: list(rows) for model, rows in collected.items() if is_scoped(model)}
    everything = [other for rows in doomed.values() for other in rows]
    if collector.protected or any(other.tenant_id != access.tenant_id for other in everything):
        raise Conflict("in_use", f"Other rows refer to this {row._meta.verbose_name}. Change or delete them first.")
    for other in everything:
        require(access, "manage", type(other), other.pk)
    return doomed


def delete_row(access: Access, row: TenantModel) -> None:
    """Call inside `writing`."""
    for rows in doomed_rows(access, row).values():
        for doomed in rows:
            audit.record(access, _event(doomed, "deleted"), doomed, before=row_data(doomed))
    row.delete()
