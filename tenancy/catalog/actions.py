"""Writes providers, credentials and catalog entries. A bench only ever writes its own rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypedDict, Unpack

from django.db import transaction
from pydantic.alias_generators import to_camel

from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.gate import enter_locked
from tenancy.branding.sections import Section, require_feature
from tenancy.caps import Cap, require_under_cap
from tenancy.catalog.cleaning import clean_base_url, clean_object, clean_row_name, clean_secret
from tenancy.catalog.destinations import guarding_secrets
from tenancy.catalog.inheritance import Row, from_above, in_force, visible_row
from tenancy.catalog.models import CatalogEntry, Credential, Inheritable, Provider
from tenancy.catalog.presenters import stated
from tenancy.db.locks import lock_trees
from tenancy.encryption import seal
from tenancy.errors import Conflict, Forbidden, Invalid, found
from tenancy.text.cleaning import clean_expiry, clean_line


class Values(TypedDict, total=False):
    """Each kind takes those that it has."""

    base_url: str | None
    config: dict[str, Any] | None
    provider: str | None
    secret: str | None
    expires_at: datetime | None
    data: dict[str, Any] | None
    disabled: bool
    inherit: bool


def _enter(access: Access, model: type[Inheritable]) -> Access:
    if model is not CatalogEntry:
        # Asked before locking too, or any member of the root could hold up every tree.
        access.require_change(model.resource, reducing=True)
        # Where a secret goes depends on rows in several benches, and on the shape of the tree.
        lock_trees(access.tenant_id)
    access = enter_locked(access)
    access.require_change(model.resource, reducing=True)
    return access


def _own_row(access: Access, model: type[Row], name: str) -> Row:
    row = model._default_manager.filter(tenant_id=access.tenant_id, name=name).first()
    if row is None and (inherited := from_above(model, access.tenant_id, name)):
        raise Forbidden(
            "inherited", f"“{name}” comes from {inherited.tenant.name}. Change it there, or override it here."
        )
    return found(row)


def _cleaned(row: Inheritable, field: str, value: Any) -> Any:
    match field:
        case "base_url":
            return clean_base_url(value or "")
        case "config":
            return {} if value is None else clean_object(value, field=field)
        case "data":
            return None if value is None else clean_object(value, field=field)
        case "secret":
            return "" if value is None else seal(clean_secret(value))
        case "expires_at":
            return value if value == getattr(row, field) else clean_expiry(value)
        case "provider":
            name = clean_line(value or "", field=field, required=False)
            if name not in ("", getattr(row, field)) and not in_force(Provider, row.tenant_id, name):
                raise Invalid("unknown_provider", f"This bench has no provider named “{name}”.", field=field)
            return name
    return value


@contextmanager
def _writing(access: Access, row: Inheritable, values: Values, confirmed: bool = False) -> Iterator[None]:
    covers_another = from_above(type(row), row.tenant_id, row.name) is not None
    disables = values == {"disabled": True} and (covers_another or not row._state.adding)
    if not (disables or (values == {"inherit": False} and not covers_another)):
        access.require_unexpired()
    with guarding_secrets(access, row, confirmed=confirmed):
        for field, value in values.items():
            setattr(row, field, _cleaned(row, field, value))
        if not row.disabled and not row.is_complete:
            field = to_camel(row.essential)
            raise Invalid("invalid", f"A {row._meta.verbose_name} needs its {field}, unless disabled.", field=field)
        yield


def _event(row: Inheritable, happened: str) -> str:
    return f"{str(row._meta.verbose_name).replace(' ', '_')}.{happened}"


@transaction.atomic
def create_row(access: Access, model: type[Row], /, *, name: str, **values: Unpack[Values]) -> Row:
    """Under an inherited row's name, this overrides it."""
    access = _enter(access, model)
    require_feature(access, Section.CATALOG)
    row = model(tenant_id=access.tenant_id, name=clean_row_name(name))
    if model._default_manager.filter(tenant_id=row.tenant_id, name=row.name).exists():
        raise Conflict(
            "name_taken", f"This bench already has a {row._meta.verbose_name} named “{row.name}”.", field="name"
        )
    with _writing(access, row, values):
        require_under_cap(access.tenant_id, Cap.CATALOG_ROWS)
        row.save(force_insert=True)
    audit.record(access, _event(row, "created"), row, after=stated(row))
    return row


@transaction.atomic
def update_row(
    access: Access, model: type[Row], name: str, /, *, confirmed: bool = False, **values: Unpack[Values]
) -> Row:
    access = _enter(access, model)
    row = _own_row(access, model, name)
    before = stated(row)
    with _writing(access, row, values, confirmed):
        # Saving an untouched secret could undo its re-encryption by `rotate-keys`.
        row.save(update_fields=list(values))
    audit.record_change(access, _event(row, "updated"), row, before, stated(row))
    if "secret" in values:
        audit.record(access, _event(row, "secret_replaced"), row)
    return row


@transaction.atomic
def set_row(
    access: Access, model: type[Row], name: str, /, *, confirmed: bool = False, **values: Unpack[Values]
) -> Row:
    """Creates or updates the bench's own row, and enables it unless told otherwise."""
    access = _enter(access, model)
    values.setdefault("disabled", False)
    if model._default_manager.filter(tenant_id=access.tenant_id, name=name).exists():
        return update_row(access, model, name, confirmed=confirmed, **values)
    return create_row(access, model, name=name, **values)


def disable_row(access: Access, model: type[Row], name: str) -> Row:
    """Disables the bench's own row, or hides an inherited one behind a disabled row."""
    return set_row(access, model, visible_row(access, model, name, include_disabled=True).name, disabled=True)


@transaction.atomic
def delete_row(access: Access, model: type[Inheritable], name: str, *, confirmed: bool = False) -> None:
    """Whatever the row overrode or hid is in force again."""
    access = _enter(access, model)
    row = _own_row(access, model, name)
    # An expired bench can still withdraw a secret.
    if model is not Credential or from_above(model, access.tenant_id, name):
        access.require_unexpired()
    audit.record(access, _event(row, "deleted"), row, before=stated(row))
    with guarding_secrets(access, row, confirmed=confirmed):
        row.delete()
