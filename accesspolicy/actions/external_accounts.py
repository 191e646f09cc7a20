"""Benches as a partner knows them: by an external id, with labels."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import transaction

from accesspolicy.actions.creation import create_bench
from accesspolicy.usage.actions.policies import enter_as_operator, replace_policies
from accesspolicy.usage.document import Document
from accesspolicy.usage.models import MAX_KEY_LENGTH, ExternalAccount
from tenancy import audit, directory
from tenancy.actions.tenants import update_tenant
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.gate import enter, enter_locked
from tenancy.db.locks import lock_names
from tenancy.errors import Conflict, Invalid
from tenancy.models.tenant import Tenant, TenantQuerySet
from tenancy.text.cleaning import MAX_NAME_LENGTH


@dataclass(frozen=True)
class Particulars:
    """Whatever is empty is left as it is."""

    name: str = ""
    external_id: str = ""
    labels: Sequence[dict[str, str]] = ()
    policies: Document | None = None


def customers(actor: Actor, external_id: str = "") -> TenantQuerySet:
    actor.require_partner()
    benches = directory.visible_benches(actor).exclude(parent=None).select_related("external_account")
    return benches.filter(external_account__external_id=external_id) if external_id else benches


def _first_name(given: Particulars) -> str:
    external_id = given.external_id[:MAX_NAME_LENGTH].strip()
    return given.name or external_id or f"Customer {secrets.token_hex(3).upper()}"


def _lock_external_id(given: Particulars) -> None:
    if given.external_id:
        lock_names(f"external id {given.external_id}")


def _claim(actor: Actor, external_id: str | None) -> Particulars:
    actor.require_operator()
    if external_id is not None and not (external_id.strip() and len(external_id) <= MAX_KEY_LENGTH):
        raise Invalid("invalid", f"An external id has 1 to {MAX_KEY_LENGTH} characters.", field="externalAccountId")
    given = Particulars(external_id=external_id or "")
    _lock_external_id(given)
    return given


@transaction.atomic
def create_known_bench(
    actor: Actor, external_id: str | None, *, name: str, slug: str | None = None, parent: str | None = None
) -> Tenant:
    if external_id is None:
        return create_bench(actor, name=name, slug=slug, parent=parent)
    given = _claim(actor, external_id)
    # First, so that a repeated request is told of the id and not of the slug.
    _require_free(external_id)
    bench = create_bench(actor, name=name, slug=slug, parent=parent)
    _update_account(enter(actor, bench.id), given)
    return bench


@transaction.atomic
def set_external_id(access: Access, external_id: str | None) -> None:
    """None takes it away. Call before anything else in the transaction locks a bench."""
    given = _claim(access.actor, external_id)
    _update_account(enter_as_operator(access), given, clear=external_id is None)


def _require_free(external_id: str) -> None:
    if ExternalAccount.objects.filter(external_id=external_id).exists():
        raise Conflict("external_id_taken", "Another tenant has that externalAccountId.", field="externalAccountId")


@transaction.atomic
def create_customer(actor: Actor, given: Particulars) -> str:
    """Returns its id."""
    actor.require_partner()
    _lock_external_id(given)
    bench = create_bench(actor, name=_first_name(given))
    update_customer(enter(actor, bench.id), Particulars("", given.external_id, given.labels, given.policies))
    return bench.id


@transaction.atomic
def ensure_customer(actor: Actor, given: Particulars) -> str:
    """Policies count only when it is made, so that a repeated call never undoes a later change."""
    actor.require_partner()
    _lock_external_id(given)
    existing = customers(actor).filter(external_account__external_id=given.external_id).first()
    if existing is None:
        return create_customer(actor, given)
    access = enter(actor, existing.id)
    # Backends call this at each sign-in, and people must still get in to read an expired bench.
    update_customer(access, Particulars("" if access.expired else given.name, labels=given.labels))
    return existing.id


@transaction.atomic
def update_customer(access: Access, given: Particulars) -> None:
    access.actor.require_partner()
    _lock_external_id(given)
    access = enter_locked(access)
    _update_account(access, given)
    renaming = given.name and given.name.strip() != access.tenant_name
    # An expired bench cannot be renamed, and the policies may be what ends its expiry or what begins it.
    if renaming and not access.expired:
        update_tenant(access, name=given.name)
    if given.policies is not None:
        replace_policies(access, given.policies)
    if renaming and access.expired:
        update_tenant(access, name=given.name)


def _update_account(access: Access, given: Particulars, *, clear: bool = False) -> None:
    account = ExternalAccount.objects.filter(pk=access.tenant_id).first() or ExternalAccount(tenant_id=access.tenant_id)
    before = {"externalAccountId": account.external_id, "labels": account.labels}
    if given.external_id and given.external_id != account.external_id:
        _require_free(given.external_id)
        account.external_id = given.external_id
    elif clear:
        account.external_id = None
    account.labels = list(given.labels) or account.labels
    after = {"externalAccountId": account.external_id, "labels": account.labels}
    if after != before:
        account.save()
        audit.record_change(access, "tenant.updated", access.tenant, before, after)
