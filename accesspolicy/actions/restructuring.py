"""Moves and deletes benches."""

from django.db import transaction

from accesspolicy.actions.creation import guarded_parent, lander, require_depth
from accesspolicy.usage.actions.plans import apply_default_plan
from accesspolicy.usage.models import Policy
from accesspolicy.usage.quotas import end_leases, moving
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.gate import access_to, enter_locked
from tenancy.db import tree
from tenancy.db.locks import lock_hub, lock_tenants
from tenancy.errors import Conflict, Forbidden
from tenancy.models import Tenant


@transaction.atomic
def move_bench(access: Access, *, parent: str) -> Tenant:
    # Locking the bench and its new parent would still let two moves close a cycle between them.
    lock_hub()
    access = enter_locked(access)
    access.require_owner()
    actor, bench = access.actor, access.tenant
    if bench.parent_id is None:
        raise Conflict("root_cannot_move", "The root cannot be moved.")
    old_parent = access_to(actor, bench.parent_id)
    if old_parent is None or not old_parent.is_owner_or_admin:
        raise Forbidden("forbidden", "To move a bench you must also be an owner or admin of its present parent.")
    wanted = Tenant.objects.benches().named(parent).first()
    new_chain = tree.chain(wanted.id) if wanted else []
    if bench in new_chain:
        raise Conflict("cycle", "A bench cannot move under itself or one of its descendants.", field="parentId")
    if wanted is not None and wanted.id == bench.parent_id:
        return bench
    new_parent = guarded_parent(actor, parent, moving=True)
    require_depth(len(new_chain) + tree.height(bench.id))
    if not actor.operator:
        access.require_unexpired()

    before, after = {"parentId": bench.parent_id}, {"parentId": new_parent.id}
    with moving(actor, bench.id, new_parent.id):
        bench.parent, bench.landed_by_id = new_parent, bench.landed_by_id or lander(actor, new_parent)
        bench.save(update_fields=["parent", "landed_by"])
    if lander(actor, new_parent) and not Policy.objects.filter(pk=bench.id).exists():
        apply_default_plan(bench.id)
    for log in (bench.id, old_parent.tenant_id, new_parent.id):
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
    lock_hub()
    access = enter_locked(access)
    require_deletable(access)
    bench = access.tenant
    audit.record(
        access, "tenant.deleted", bench, before={"name": bench.name, "slug": bench.slug}, tenant_id=bench.parent_id
    )
    rooms = bench.children.all()
    # Rows before the chain, or joining one of the rooms just now could deadlock with this.
    lock_tenants(*rooms.values_list("id", flat=True))
    end_leases(bench.id)
    rooms.delete()
    bench.delete()
