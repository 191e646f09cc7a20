"""Deletes a tenant: marks it, which hides it from that moment, and leaves its rows to the worker."""

from django.utils import timezone

from tenancy.cleanup.purging import purge_some
from tenancy.cleanup.queue import State, Task
from tenancy.db import tree
from tenancy.db.locks import lock_tenants
from tenancy.errors import found
from tenancy.models import Kind, Tenant, Token
from tenancy.models.tenant import DELETED
from tenancy.outbox.models import Webhook


def lock_workbenches(bench_id: str) -> None:
    lock_tenants(*Tenant.objects.filter(parent_id=bench_id, kind=Kind.WORKBENCH).values_list("id", flat=True))


def mark_deleted(tenant_id: str) -> None:
    """Decides nothing about who may. The tenant and its workbenches are locked, and no bench is under it.

    Call it last: changing a slug makes others' commits wait, so the caller must no longer wait for them.
    """
    PURGE_TENANT.queue(tree.customer_of(tenant_id), {"tenantId": tenant_id})
    Token.objects.filter(tenant_id=tenant_id).update(expires_at=timezone.now())
    Webhook.objects.filter(tenant_id=tenant_id).update(paused=True)
    # Guests act in a workbench itself. A DM, of which there can be far more, is only reached through its bench.
    Tenant.objects.filter(parent_id=tenant_id, kind=Kind.WORKBENCH).update(kind=DELETED)
    # Under the root it is in nobody's way, and its id is a slug that no bench can want.
    root = found(Tenant.objects.root())
    Tenant.objects.filter(id=tenant_id).update(kind=DELETED, parent=root, slug=tenant_id, landed_by=None)


def _purge(state: State) -> State | None:
    tenant_id, everything = state["tenantId"], Tenant._base_manager
    if purge_some(everything.filter(parent_id=tenant_id)) or purge_some(everything.filter(id=tenant_id)):
        return state
    # It is gone by now. If some row restricts that, this raises, so that the log says which.
    everything.filter(id=tenant_id).delete()
    return None


PURGE_TENANT = Task("purge_tenant", _purge)
