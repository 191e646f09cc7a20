"""Only an owner changes where an existing secret is sent.

Nobody in a bench can read a secret, but whoever points it at their own server can. So the rule compares destinations
before and after a write, whatever kind of write it is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tenancy.authz.access import Access
from tenancy.catalog.inheritance import from_above, has_credential_below_using, in_force
from tenancy.catalog.models import Credential, Inheritable, Provider
from tenancy.errors import Forbidden

Destination = tuple[str, Any] | None


def _destination(provider: Provider | None) -> Destination:
    # The config counts, since it can name a proxy or a region.
    return None if provider is None or provider.disabled else (provider.base_url, provider.config)


def _here_and_below(tenant_id: str, name: str) -> tuple[Destination, Destination]:
    passed_on = Provider.objects.filter(tenant_id=tenant_id, name=name, inherit=True).first()
    return (
        _destination(in_force(Provider, tenant_id, name)),
        _destination(passed_on or from_above(Provider, tenant_id, name)),
    )


def _refusal(advice: str, field: str | None = None) -> Forbidden:
    return Forbidden("owner_required", f"Only an owner can change where a stored secret is sent. {advice}", field=field)


@contextmanager
def only_owner_redirects(access: Access, row: Inheritable) -> Iterator[None]:
    """Wraps a write, inside a transaction that the refusal undoes. A disabled or expired secret counts too."""
    if isinstance(row, Provider) and not access.is_owner:
        here, below = _here_and_below(row.tenant_id, row.name)
        yield
        here_now, below_now = _here_and_below(row.tenant_id, row.name)
        own = Credential.objects.filter(tenant_id=row.tenant_id, provider=row.name).exclude(secret="")
        if (here != here_now and own.exists()) or (
            below != below_now and has_credential_below_using(row.tenant_id, row.name)
        ):
            raise _refusal("A credential in this bench or under it uses this provider.")
    elif isinstance(row, Credential) and not access.is_owner:
        provider, secret = row.provider, row.secret
        yield
        if secret and row.secret == secret and row.provider != provider:
            raise _refusal("Enter the secret again, or ask an owner.", "provider")
    else:
        yield
