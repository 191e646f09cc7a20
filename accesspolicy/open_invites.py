"""Which invites can still be used. Joining goes by it, and so does the cap on invites."""

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from accesspolicy.models import Invite, InviteRevocation


def unmarked(invites: QuerySet[Invite]) -> QuerySet[Invite]:
    """By their own rows, which the worker may have yet to mark as revoked."""
    return invites.filter(revoked_at=None, expires_at__gt=timezone.now(), uses__lt=F("max_uses"))


def unspent(invites: QuerySet[Invite]) -> QuerySet[Invite]:
    alike = InviteRevocation.objects.filter(
        tenant_id=OuterRef("tenant_id"), maker_id=OuterRef("maker_id"), role=OuterRef("role")
    )
    return unmarked(invites).filter(~Exists(alike.filter(made_until__gte=OuterRef("created_at"))))
