"""Tells a product's backend whose token it has been handed."""

from typing import NamedTuple

from django.db.models.functions import Coalesce

from tenancy.actions.group_members import own_groups
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.credentials import CredentialKind, bearer_credential
from tenancy.authz.gate import look_up
from tenancy.authz.requirements import SignInRequired
from tenancy.errors import Unauthenticated
from tenancy.models import Group, Token


class Bearer(NamedTuple):
    kind: str
    user_id: str | None
    # For a token that belongs to one bench.
    access: Access | None
    groups: list[Group]


def verify_token(actor: Actor, secret: str) -> Bearer | None:
    """None for any token that the gate would turn away. It counts as a use."""
    actor.require_partner()
    try:
        credential = bearer_credential(f"Bearer {secret}")
        bench_id = credential.only_bench
        if credential.kind == CredentialKind.TOKEN:
            # A token that a bench's provider opened must not pass for the whole person.
            benches = Token.objects.filter(digest=credential.key).values_list(Coalesce("tenant_id", "reach"), flat=True)
            bench_id = benches.first()
        holder, access = look_up(credential, bench_id)
    except (Unauthenticated, SignInRequired):
        return None
    if bench_id and access is None:
        return None
    kind = holder.kind if credential.kind == CredentialKind.TOKEN else credential.kind
    return Bearer(kind.value, holder.user_id, access, own_groups(access) if access else [])
