"""Only an owner changes where an existing secret is sent, and never unawares.

Nobody in a bench can read a secret, but whoever points it at their own server can. So the rule compares destinations
before and after a write, whatever kind of write it is.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import QuerySet

from tenancy.authz.access import Access
from tenancy.authz.gate import ask_about
from tenancy.catalog.inheritance import credentials_below_using, from_above, in_force, passed_down
from tenancy.catalog.models import Credential, Inheritable, Provider
from tenancy.db import tree
from tenancy.errors import Forbidden, Unconfirmed

MOST_NAMED = 20


class Redirect(NamedTuple):
    secrets: QuerySet[Credential]
    to: Provider | None


def _destination(provider: Provider | None) -> tuple[str, Any] | None:
    # The config counts, since it can name a proxy or a region.
    return None if provider is None else (provider.base_url, provider.config)


def _here_and_below(tenant_id: str, name: str) -> tuple[Provider | None, Provider | None]:
    return in_force(Provider, tenant_id, name), passed_down(tenant_id, name)


def _redirects(
    tenant_id: str, name: str, before: Sequence[Provider | None], after: Sequence[Provider | None]
) -> Iterator[Redirect]:
    """`before` and `after` are each the provider here, then the one below. A disabled or expired secret counts too."""
    users = Credential.objects.filter(tenant_id=tenant_id, provider=name), credentials_below_using(tenant_id, name)
    for credentials, old, new in zip(users, before, after, strict=True):
        secrets = credentials.exclude(secret="")
        if _destination(old) != _destination(new) and secrets.exists():
            yield Redirect(secrets, new)


def _refusal(advice: str, field: str | None = None) -> Forbidden:
    return Forbidden("owner_required", f"Only an owner can change where a stored secret is sent. {advice}", field=field)


def _warning(access: Access, redirects: Sequence[Redirect]) -> Unconfirmed:
    count = sum(redirect.secrets.count() for redirect in redirects)
    each = (
        (row, redirect.to)
        for redirect in redirects
        for row in redirect.secrets.select_related("tenant").order_by("name", "id")[:MOST_NAMED]
    )
    first = list(islice(each, MOST_NAMED))
    # Owning a bench gives no sight of what the benches under it hold.
    theirs = ask_about([(access.actor.credential, row.tenant_id) for row, _ in first])
    listed, lines = [], []
    for (row, to), there in zip(first, theirs, strict=True):
        name = row.name if there and not there.unmet and there.can_see(Credential.resource) else None
        base_url = to.base_url if to else None
        listed.append({"tenantId": row.tenant_id, "name": name, "provider": name and row.provider, "baseUrl": base_url})
        target = base_url or "whatever a bench above it later names as its provider"
        lines.append(f"{f'“{name}”' if name else 'a credential'} in {row.tenant.name} would go to {target}")
    if count > len(lines):
        lines.append(f"and {count - len(lines):,} more")
    return Unconfirmed(
        f"This changes where stored secrets are sent: {'; '.join(lines)}.", count=count, credentials=listed
    )


@contextmanager
def guarding_secrets(access: Access, row: Inheritable, *, confirmed: bool) -> Iterator[None]:
    """Wraps a write, inside a transaction that the refusal undoes."""
    if isinstance(row, Provider):
        row_id, before = row.id, _here_and_below(row.tenant_id, row.name)
        yield
        redirects = list(_redirects(row.tenant_id, row.name, before, _here_and_below(row.tenant_id, row.name)))
        if redirects and not access.is_owner:
            raise _refusal("A credential in this bench or under it uses this provider.")
        # An address that the owner has just written is no surprise.
        uncovered = [redirect for redirect in redirects if redirect.to and redirect.to.id != row_id]
        if uncovered and not confirmed:
            raise _warning(access, uncovered)
    elif isinstance(row, Credential) and not access.is_owner:
        provider, secret = row.provider, row.secret
        yield
        if secret and row.secret == secret and row.provider != provider:
            raise _refusal("Enter the secret again, or ask an owner.", "provider")
    else:
        yield


def require_move_redirects_no_secret(access: Access, new_parent_id: str) -> None:
    """Call before the move. A secret that loses its provider counts, since the new parent's owner can give it one."""
    bench_id = access.tenant_id
    used = Credential.objects.filter(tenant__in=tree.subtree_ids(bench_id)).exclude(secret="").values("provider")
    above = [*tree.chain(bench_id)[1:], *tree.chain(new_parent_id)]
    offered = Provider.objects.filter(tenant__in=above, inherit=True, name__in=used)
    redirects: list[Redirect] = []
    for name in sorted(set(offered.values_list("name", flat=True))):
        old, new = from_above(Provider, bench_id, name), passed_down(new_parent_id, name)
        own = Provider.objects.filter(tenant_id=bench_id, name=name).first()
        # The bench's own row shields its secrets, and those below if it is passed on.
        shielded = [own is not None, own is not None and own.inherit]
        redirects += _redirects(bench_id, name, [old, old], [old if shield else new for shield in shielded])
    if redirects:
        raise _warning(access, redirects)
