"""Remembers who was removed or suspended, by a digest of their address."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import groupby

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.utils.crypto import salted_hmac

from accesspolicy.models import Exclusion
from tenancy.db.compiled import fetch_instances, ids_in_tenant
from tenancy.db.sql import as_array, execute_prepared, fetch_prepared
from tenancy.models import Hub, User

_EXCLUDE = """
INSERT INTO accesspolicy_exclusion (digest, since, tenant_id)
SELECT %s, %s, value FROM unnest(CAST(%s AS text[])) value WHERE true
ON CONFLICT (digest, tenant_id) DO UPDATE SET since = excluded.since"""


def _digests(addresses: Iterable[str]) -> dict[str, str]:
    """Each address by its digest."""
    stored = fetch_prepared("SELECT salt FROM tenancy_hub", [])
    salt = stored[0][0] if stored else Hub.objects.get_or_create()[0].salt
    return {salted_hmac("exclusion", text, secret=salt, algorithm="sha256").hexdigest(): text for text in addresses}


def exclusions_of(*users: User) -> QuerySet[Exclusion]:
    return Exclusion.objects.filter(digest__in=_digests(user.email for user in users))


def end_exclusions(users: Iterable[User], tenant_id: str) -> None:
    sql = f"DELETE FROM accesspolicy_exclusion WHERE id IN ({ids_in_tenant('accesspolicy_exclusion', 'digest')})"
    execute_prepared(sql, [tenant_id, as_array(_digests(user.email for user in users))])


def _exclusions(digests: str, tenant_id: str) -> QuerySet[Exclusion]:
    return Exclusion.objects.filter(
        id__in=RawSQL(ids_in_tenant("accesspolicy_exclusion", "digest"), [tenant_id, digests])
    )


def excluded_among(addresses: Iterable[str], tenant_id: str) -> dict[str, datetime]:
    """When each of these addresses that was removed from the tenant was."""
    digests = _digests(addresses)
    rows = fetch_instances(_exclusions, digests=as_array(digests), tenant_id=tenant_id)
    return {digests[row.digest]: row.since for row in rows}


def exclude(user: User, since: Mapping[str, datetime]) -> None:
    """`since` says, by tenant id, when they were removed."""
    [digest] = _digests([user.email])
    for moment, alike in groupby(sorted(since, key=since.__getitem__), since.__getitem__):
        execute_prepared(_EXCLUDE, [digest, moment, as_array(alike)])
