"""Announces `tenant.expired`, which no change causes and so no audit event reports."""

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from tenancy.db.locks import lock_tenants
from tenancy.models import Tenant
from tenancy.outbox.events import announce
from tenancy.outbox.models import AnnouncedExpiry


def announce_expiries() -> None:
    announced = AnnouncedExpiry.objects.filter(tenant=OuterRef("pk"), expires_at=OuterRef("expires_at"))
    unannounced = Tenant.objects.filter(~Exists(announced), expires_at__lte=timezone.now())
    for tenant_id in list(unannounced.values_list("id", flat=True)):
        with transaction.atomic():
            lock_tenants(tenant_id)
            # Meanwhile another worker may have announced it, or an operator extended it.
            tenant = unannounced.filter(id=tenant_id).first()
            if tenant and tenant.expires_at:
                AnnouncedExpiry.objects.create(tenant=tenant, expires_at=tenant.expires_at)
                data = {"name": tenant.name, "slug": tenant.slug, "expiresAt": tenant.expires_at}
                announce("tenant.expired", tenant.id, data)
