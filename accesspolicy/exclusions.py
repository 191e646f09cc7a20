"""Remembers who was put out, by a digest of their address."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac

from accesspolicy.models import Exclusion
from tenancy.models import Hub, User


def _digest(user: User) -> str:
    salt = Hub.objects.get_or_create()[0].salt
    return salted_hmac("exclusion", user.email, secret=salt, algorithm="sha256").hexdigest()


def exclusions_of(user: User) -> QuerySet[Exclusion]:
    return Exclusion.objects.filter(digest=_digest(user))


def exclude(user: User, tenant_id: str, since: datetime | None = None) -> None:
    Exclusion.objects.update_or_create(
        digest=_digest(user), tenant_id=tenant_id, defaults={"since": since or timezone.now()}
    )
