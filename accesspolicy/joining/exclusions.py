"""Remembers who was put out, by a digest of their address."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from django.db.models import QuerySet
from django.utils.crypto import salted_hmac

from accesspolicy.models import Exclusion
from tenancy.models import Hub, User


def _digests(addresses: Iterable[str]) -> dict[str, str]:
    """Each address by its digest."""
    salt = Hub.objects.get_or_create()[0].salt
    return {salted_hmac("exclusion", text, secret=salt, algorithm="sha256").hexdigest(): text for text in addresses}


def exclusions_of(*users: User) -> QuerySet[Exclusion]:
    return Exclusion.objects.filter(digest__in=_digests(user.email for user in users))


def excluded_among(addresses: Iterable[str], tenant_id: str) -> dict[str, datetime]:
    """When each of these addresses that was put out of the tenant was."""
    if not Exclusion.objects.filter(tenant_id=tenant_id).exists():
        return {}
    digests = _digests(addresses)
    rows = Exclusion.objects.filter(digest__in=digests, tenant_id=tenant_id).values_list("digest", "since")
    return {digests[digest]: since for digest, since in rows}


def exclude(user: User, since: Mapping[str, datetime]) -> None:
    """`since` says, by tenant id, when they were put out."""
    [digest] = _digests([user.email])
    Exclusion.objects.bulk_create(
        [Exclusion(digest=digest, tenant_id=tenant_id, since=moment) for tenant_id, moment in since.items()],
        update_conflicts=True,
        unique_fields=["digest", "tenant"],
        update_fields=["since"],
    )
