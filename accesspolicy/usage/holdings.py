"""Counts what some benches hold, for each cap."""

from collections.abc import Callable

from django.db.models import Count, QuerySet, Sum
from django.db.models.functions import Greatest

from accesspolicy.models import Invite
from accesspolicy.open_invites import unspent
from tenancy.actions.tokens import live_tokens
from tenancy.caps import Cap
from tenancy.catalog.models import CatalogEntry, Credential, Provider
from tenancy.db.sql import among
from tenancy.models import Grant, Kind, Membership, Status, Tenant, TokenKind

# What even an empty room or file takes up, so that these cannot be made without end either.
LEAST_BYTES = 4096

Ids = list[str]


def _rooms(benches: Ids, *kinds: Kind) -> QuerySet[Tenant]:
    return Tenant.objects.filter(parent__in=among(benches), kind__in=kinds or [Kind.WORKBENCH])


def _stored_bytes(benches: Ids) -> int:
    rooms = _rooms(benches, Kind.WORKBENCH, Kind.DM)
    logs = rooms.aggregate(rooms=Count("id"), size=Sum("workbench__log_bytes", default=0))
    files = rooms.filter(workbench__blobs__isnull=False).aggregate(
        size=Sum(Greatest("workbench__blobs__size", LEAST_BYTES), default=0)
    )
    return int(logs["rooms"] * LEAST_BYTES + logs["size"] + files["size"])


def _agents(benches: Ids) -> int:
    return Membership.objects.filter(user=None, tenant__in=among(benches)).exclude(status=Status.REMOVED).count()


def _invites(benches: Ids) -> int:
    return unspent(
        Invite.objects.filter(tenant__in=among([*benches, *_rooms(benches).values_list("id", flat=True)]))
    ).count()


def _catalog_rows(benches: Ids) -> int:
    return sum(
        model.objects.filter(tenant__in=among(benches)).count() for model in (Provider, Credential, CatalogEntry)
    )


def _connections(benches: Ids) -> int:
    trusts = Tenant.objects.filter(id__in=among(benches)).aggregate(count=Count("trusts"))
    return int(trusts["count"] + _rooms(benches).aggregate(count=Count("workbench__shares"))["count"])


def _directory_users(benches: Ids) -> int:
    return int(Tenant.objects.filter(id__in=among(benches)).aggregate(count=Count("scim_users__tenant"))["count"])


# Streams are counted by the server that holds them.
COUNTERS: dict[Cap, Callable[[Ids], int]] = {
    Cap.STORAGE_MB: _stored_bytes,
    Cap.CHILD_TENANTS: lambda benches: len(benches) - 1,
    Cap.ROOMS: lambda benches: _rooms(benches).count(),
    Cap.AGENTS: _agents,
    Cap.TOKENS: lambda benches: live_tokens().filter(kind=TokenKind.AGENT, tenant__in=among(benches)).count(),
    Cap.INVITES: _invites,
    Cap.GRANTS: lambda benches: Grant.objects.filter(tenant__in=among(benches)).count(),
    Cap.CATALOG_ROWS: _catalog_rows,
    Cap.CONNECTIONS: _connections,
    Cap.DIRECTORY_USERS: _directory_users,
}
