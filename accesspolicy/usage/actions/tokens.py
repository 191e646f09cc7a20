"""Tenant tokens, which read one tenant's policies and usage."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from tenancy.actions.tokens import NewToken, issue
from tenancy.authz.access import Access
from tenancy.models import TokenKind

DEFAULT_SECONDS = 15 * 60
MAX_SECONDS = 24 * 60 * 60


@transaction.atomic
def create_tenant_token(access: Access, *, holder: str = "", seconds: int = 0) -> NewToken:
    access.actor.require_partner()
    expires_at = timezone.now() + timedelta(seconds=seconds or DEFAULT_SECONDS)
    return issue(access, TokenKind.TENANT, holder or "Tenant token", expires_at, tenant_id=access.tenant_id)
