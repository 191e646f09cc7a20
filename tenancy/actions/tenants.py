"""Changes to one tenant's own row."""

import secrets

from django.db import transaction
from django.utils.text import slugify

from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.gate import enter_locked
from tenancy.db.locks import lock_hub
from tenancy.errors import Conflict
from tenancy.models import Kind, Tenant
from tenancy.text.cleaning import MAX_SLUG_LENGTH, clean_choice, clean_name, clean_slug
from tenancy.text.icons import PALETTE, clean_monogram


def require_root(actor: Actor) -> None:
    if actor.kind == "partner" and Tenant.objects.root() is None:
        raise no_root()


def no_root() -> Conflict:
    return Conflict("no_root", "The hub has no root yet. Sign up first, or run `workbench setup`.")


def _free_slug(slug: str) -> str:
    if Tenant.objects.filter(slug=clean_slug(slug)).exists():
        raise Conflict("slug_taken", f"The slug “{slug}” is taken. Choose another.", field="slug")
    return slug


def _derived_slug(name: str, kind: str) -> str:
    # A room's name is private, and must not claim a slug that a bench could want or probe for.
    stem = slugify(name.replace("_", " "))[: MAX_SLUG_LENGTH - 9].strip("-") if kind == Kind.BENCH else ""
    slug = stem
    while not slug or Tenant.objects.filter(slug=slug).exists():
        slug = f"{stem or kind}-{secrets.token_hex(4)}"
    return slug


def insert_tenant_unguarded(
    *, name: str, slug: str | None, parent_id: str | None, kind: str = Kind.BENCH, landed_by_id: str | None = None
) -> Tenant:
    """Decides nothing about who may. Only the creation guard calls this; for a bench, with the hub locked."""
    name = clean_name(name)
    slug = _derived_slug(name, kind) if slug is None else _free_slug(slug)
    return Tenant.objects.create(name=name, slug=slug, parent_id=parent_id, kind=kind, landed_by_id=landed_by_id)


@transaction.atomic
def update_tenant(access: Access, *, name: str | None = None, slug: str | None = None) -> Tenant:
    lock_hub()
    access = enter_locked(access)
    access.require_change("settings")
    tenant = access.tenant
    before = {"name": tenant.name, "slug": tenant.slug}
    if name is not None:
        tenant.name = clean_name(name)
    if slug is not None and slug != tenant.slug:
        tenant.slug = _free_slug(slug)
    tenant.save(update_fields=["name", "slug"])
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
