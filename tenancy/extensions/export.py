"""A team's rows as plain data, for the audit log and for a bench's export."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import orjson
from django.db.models import BinaryField, Field, Model
from pydantic.alias_generators import to_camel

from tenancy.authz.access import Access
from tenancy.db.sizes import in_chunks
from tenancy.encryption import SealedField
from tenancy.extensions.scope import readable, team_models
from tenancy.text.json import dumps


def _value(row: Model, field: "Field[Any, Any]") -> Any:
    return field.value_to_string(row) if isinstance(field, BinaryField) else field.value_from_object(row)


def row_data(row: Model) -> dict[str, Any]:
    """Every column but the tenant and sealed secrets, and the keys of many-to-many links."""
    columns = [f for f in row._meta.concrete_fields if f.name != "tenant" and not isinstance(f, SealedField)]
    data = {to_camel(field.attname): _value(row, field) for field in columns}
    for field in row._meta.many_to_many:
        data[to_camel(field.name)] = sorted(linked.pk for linked in getattr(row, field.name).all())
    return dict(orjson.loads(dumps(data)))


def _rows(access: Access, model: type[Model]) -> Iterator[dict[str, Any]]:
    rows = readable(access, model._base_manager.all())
    yield from map(row_data, in_chunks(rows.prefetch_related(*(f.name for f in model._meta.many_to_many))))


def export_sections(access: Access) -> dict[str, Iterable[Mapping[str, Any]]]:
    """By model, such as `billing.invoice`: the bench's rows that the actor may read."""
    return {model._meta.label_lower: _rows(access, model) for model in team_models()}
