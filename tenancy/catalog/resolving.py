"""The one place where a credential's secret is opened."""

from typing import NamedTuple

from django.db import transaction

from tenancy import audit
from tenancy.authz.access import Access
from tenancy.catalog.inheritance import in_force
from tenancy.catalog.models import Credential, Provider
from tenancy.encryption import unseal
from tenancy.errors import Conflict, found


class Resolved(NamedTuple):
    secret: str
    credential: Credential
    provider: Provider | None


def _with_provider(tenant_id: str, name: str) -> tuple[Credential, Provider | None]:
    while True:
        credential = found(in_force(Credential, tenant_id, name))
        if not credential.provider:
            return credential, None
        # As the credential's own bench sees it, or a child could redirect its parent's secret.
        provider = in_force(Provider, credential.tenant_id, credential.provider)
        # Between the two reads an admin could have removed the secret, and then redirected its provider.
        if Credential.objects.filter(id=credential.id, secret=credential.secret).exists():
            return credential, provider


def resolve_credential(access: Access, name: str) -> Resolved:
    access.actor.require_partner()
    credential, provider = _with_provider(access.tenant_id, name)
    if credential.expired:
        raise Conflict("credential_expired", f"The credential “{name}” has expired. Its bench can renew it.")
    secret = unseal(credential.secret)
    used_for = {"bench": access.tenant_name, "tenantId": access.tenant_id}
    with transaction.atomic():
        for log in {access.tenant_id, credential.tenant_id}:
            audit.record(access, "credential.resolved", credential, after=used_for, tenant_id=log)
    return Resolved(secret, credential, provider)
