"""The catalog's part of a bench's export."""

from collections.abc import Iterable, Mapping
from typing import Any

from tenancy.authz.access import Access
from tenancy.catalog.models import CatalogEntry, Credential, Inheritable, Provider
from tenancy.catalog.presenters import row_data
from tenancy.db.sizes import in_chunks

_SECTIONS: dict[str, type[Inheritable]] = {"providers": Provider, "credentials": Credential, "catalog": CatalogEntry}


def _own_rows(access: Access, model: type[Inheritable]) -> Iterable[Mapping[str, Any]]:
    access.require_see(model.resource)
    rows = model._default_manager.filter(tenant_id=access.tenant_id)
    return (row_data(row, access.tenant_id) for row in in_chunks(rows, "name"))


def export_sections(access: Access) -> dict[str, Iterable[Mapping[str, Any]]]:
    """The bench's own rows, disabled ones too, as the API shows them: for `dumps`, and without secrets."""
    return {section: _own_rows(access, model) for section, model in _SECTIONS.items()}
