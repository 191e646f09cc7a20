"""Rows as the API, the commands, the audit log and the export show them. None of them holds a secret."""

from datetime import datetime
from typing import Any, cast

from typing_extensions import TypedDict

from tenancy.catalog.models import CatalogEntry, Credential, Inheritable, Provider
from tenancy.presenters import Origin, origin


class RowData(TypedDict):
    id: str
    name: str
    disabled: bool
    inherit: bool
    origin: Origin
    createdAt: datetime


class ProviderData(RowData):
    baseUrl: str | None
    config: dict[str, Any]


class CredentialData(RowData):
    provider: str | None
    expiresAt: datetime | None


class CatalogEntryData(RowData):
    provider: str | None
    data: dict[str, Any] | None


def stated(row: Inheritable) -> dict[str, Any]:
    """What a bench wrote in the row."""
    particular: dict[str, Any] = {}
    match row:
        case Provider():
            particular = {"baseUrl": row.base_url or None, "config": row.config}
        case Credential():
            particular = {"provider": row.provider or None, "expiresAt": row.expires_at}
        case CatalogEntry():
            particular = {"provider": row.provider or None, "data": row.data}
    return {"name": row.name, **particular, "disabled": row.disabled, "inherit": row.inherit}


def row_data(row: Inheritable, seen_from: str) -> RowData:
    return cast(RowData, {"id": row.pk, **stated(row), "origin": origin(row, seen_from), "createdAt": row.created_at})
