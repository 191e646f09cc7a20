"""Changes to one tenant's own row."""

import secrets
from typing import Any

from django.db import IntegrityError, transaction
from django.utils.text import slugify

from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.gate import enter_locked
from tenancy.errors import Conflict
from tenancy.models import Kind, Tenant
from tenancy.text.cleaning import MAX_SLUG_LENGTH, clean_choice, clean_name, clean_slug
from tenancy.text.icons import PALETTE, clean_monogram


def require_root(actor: Actor) -> None:
    if actor.kind == "partner" and Tenant.objects.root() is None:
        raise no_root()


def no_root() -> Conflict:
    return Conflict("no_root", "The hub has no root yet. Sign up first, or run `workbench setup`.")


def _saved_with_slug(tenant: Tenant, slug: str, **how: Any) -> bool:
    """False if the slug is taken. Its unique index decides between two who want it at once."""
    holder = Tenant.objects.filter(slug=slug).exclude(id=tenant.id)
    if holder.exists():
        return False
    tenant.slug = slug
    try:
        with transaction.atomic():
            tenant.save(**how)
    except IntegrityError:
        return False
    return True


def _slug_taken(slug: str) -> Conflict:
    return Conflict("slug_taken", f"The slug “{slug}” is taken. Choose another.", field="slug")


def _derived_slugs(name: str, kind: str) -> list[str]:
    # A room's name is private, and must not claim a slug that a bench could want or probe for.
    stem = slugify(name.replace("_", " "))[: MAX_SLUG_LENGTH - 9].strip("-") if kind == Kind.BENCH else ""
    suffixed = [f"{stem or kind}-{secrets.token_hex(4)}" for _ in range(3)]
    return [stem, *suffixed] if stem else suffixed


def insert_tenant_unguarded(*, name: str, slug: str | None, kind: str = Kind.BENCH, **fields: Any) -> Tenant:
    """Decides nothing about who may. Only the creation guard calls this."""
    tenant = Tenant(name=clean_name(name), kind=kind, **fields)
    for candidate in _derived_slugs(tenant.name, kind) if slug is None else [clean_slug(slug)]:
        if _saved_with_slug(tenant, candidate, force_insert=True):
            return tenant
    raise _slug_taken(candidate)


@transaction.atomic
def update_tenant(access: Access, *, name: str | None = None, slug: str | None = None) -> Tenant:
    access = enter_locked(access)
    access.require_change("settings")
    tenant = access.tenant
    before = {"name": tenant.name, "slug": tenant.slug}
    if name is not None:
        tenant.name = clean_name(name)
    slug = tenant.slug if slug in (None, tenant.slug) else clean_slug(slug or "")
    if not _saved_with_slug(tenant, slug, update_fields=["name", "slug"]):
        raise _slug_taken(slug)
    audit.record_change(access, "tenant.updated", tenant, before, {"name": tenant.name, "slug": tenant.slug})
    return tenant


@transaction.atomic
def set_icon(access: Access, *, monogram: str | None, color: str | None) -> Tenant:
    """None puts a part back to its default."""
    access = enter_locked(access)
    access.require_change("settings")
    tenant = access.tenant
    before = tenant.icon
    tenant.monogram = "" if monogram is None else clean_monogram(monogram)
    tenant.color = "" if color is None else clean_choice(color, PALETTE, field="color")
    tenant.save(update_fields=["monogram", "color"])
    audit.record_change(access, "tenant.icon_changed", tenant, before, tenant.icon)
    return tenant
