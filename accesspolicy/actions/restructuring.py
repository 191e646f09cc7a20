"""Moves and deletes benches."""

from django.db import transaction

from accesspolicy.actions.creation import guarded_parent, lander, require_depth
from accesspolicy.usage.actions.plans import apply_default_plan
from accesspolicy.usage.caps import receiving
from accesspolicy.usage.models import ExternalAccount, Policy
from accesspolicy.usage.quotas import end_leases, moving
from tenancy import audit
from tenancy.actions import groups
from tenancy.actions.deletion import lock_workbenches, mark_deleted
from tenancy.authz.access import Access
from tenancy.authz.gate import access_to, enter_locked
from tenancy.branding.sections import Section, require_feature
from tenancy.catalog.destinations import require_move_redirects_no_secret
from tenancy.db import tree
from tenancy.db.locks import lock_person, lock_trees
from tenancy.errors import Conflict, Forbidden, Refusal, confirm_together
from tenancy.models import Tenant


def require_movable(access: Access) -> None:
    access.require_owner()
    if access.parent_id is None:
        raise Conflict("root_cannot_move", "The root cannot be moved.")
    old_parent = access_to(access.actor, access.parent_id)
    if old_parent is None or not old_parent.is_owner_or_admin:
        raise Forbidden("forbidden", "To move a bench you must also be an owner or admin of its present parent.")


def _destination(access: Access, parent: str) -> Tenant | None:
    """The new parent, if the actor may move the bench there. None if it is there already."""
    require_movable(access)
    actor = access.actor
    wanted = Tenant.objects.benches().named(parent).first()
    if wanted is not None and access.tenant in tree.chain(wanted.id):
        raise Conflict("cycle", "A bench cannot move under itself or one of its descendants.", field="parentId")
    if wanted is not None and wanted.id == access.parent_id:
        return None
    new_parent = guarded_parent(actor, parent, moving=True)
    require_feature(new_parent, Section.CHILDREN)
    if not actor.operator:
        access.require_unexpired()
    return new_parent


def may_move_under(access: Access, parent_id: str) -> bool:
    try:
        return _destination(access, parent_id) is not None
    except Refusal:
        return False


def could_move_back(access: Access, new_parent_id: str) -> bool:
    """Whether the actor could undo that move by another."""
    there = access_to(access.actor, new_parent_id)
    try:
        guarded_parent(access.actor, access.parent_id, moving=True)
    except Refusal:
        return False
    return there is not None and there.is_owner_or_admin


@transaction.atomic
def move_bench(access: Access, *, parent: str, confirmed: bool = False) -> Tenant:
    # Asked before locking too, so that nobody locks a tree in which they have no say.
    if new_parent := _destination(access, parent):
        below_root = [new_parent.id] if new_parent.parent_id else []
        lock_person(access.actor.user_id)
        # Locking the bench and its new parent would still let two moves close a cycle between them.
        lock_trees(access.tenant_id, *below_root)
        access = enter_locked(access, *below_root)
        new_parent = _destination(access, new_parent.id)
    actor, bench, old_parent_id = access.actor, access.tenant, access.parent_id
    if new_parent is None:
        return bench

    before, after = {"parentId": bench.parent_id}, {"parentId": new_parent.id}
    with moving(actor, bench.id, new_parent.id), receiving(new_parent.id):
        # Only now that the subtree is locked, and cannot grow.
        require_depth(len(tree.chain(new_parent.id)) + tree.height(bench.id))
        confirm_together(
            lambda: None if confirmed else require_move_redirects_no_secret(access, new_parent.id),
            lambda: groups.withdraw(access, groups.left_behind(bench.id, new_parent.id), confirmed=confirmed),
        )
        bench.shares_caps &= new_parent.parent_id is not None
        bench.parent, bench.landed_by_id = new_parent, bench.landed_by_id or lander(actor, new_parent)
        bench.save(update_fields=["parent", "landed_by", "shares_caps"])
    if lander(actor, new_parent) and not Policy.objects.filter(pk=bench.id).exists():
        apply_default_plan(bench.id)
    for log in (bench.id, old_parent_id, new_parent.id):
        audit.record(access, "tenant.moved", bench, before=before, after=after, tenant_id=log)
    return bench


def require_deletable(access: Access) -> None:
    access.require_owner()
    if access.is_root:
        raise Conflict("root_cannot_be_deleted", "The root cannot be deleted.")
    if access.tenant.children.benches().exists():
        raise Conflict("has_children", "Move or delete the benches under this one first.")


@transaction.atomic
def delete_bench(access: Access) -> None:
    access = enter_locked(access)
    require_deletable(access)
    bench = access.tenant
    lock_workbenches(bench.id)
    audit.record(
        access, "tenant.deleted", bench, before={"name": bench.name, "slug": bench.slug}, tenant_id=bench.parent_id
    )
    end_leases(bench.id)
    # A partner may give the external id to another bench at once.
    ExternalAccount.objects.filter(pk=bench.id).delete()
    mark_deleted(bench.id)
