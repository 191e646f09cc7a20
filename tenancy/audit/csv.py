"""The audit log as a CSV file, oldest event first."""

from django.db.models import QuerySet

from tenancy import audit
from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.db.sizes import in_chunks
from tenancy.models import AuditEvent
from tenancy.text.downloads import Download, csv_download
from tenancy.text.json import dumps

_COLUMNS = {
    "createdAt": "created_at",
    "action": "action",
    "actor": "actor_label",
    "actorKind": "actor_kind",
    "actorId": "actor_id",
    "asOperator": "as_operator",
    "target": "target_label",
    "targetType": "target_type",
    "targetId": "target_id",
    "tenantId": "tenant_id",
    "id": "id",
    "before": "before",
    "after": "after",
    "via": "via_label",
    "viaId": "via_id",
}


def bench_audit_csv(access: Access) -> Download:
    return _csv(f"{access.tenant.slug}-audit.csv", audit.events_of(access))


def hub_audit_csv(actor: Actor) -> Download:
    return _csv("hub-audit.csv", audit.all_events(actor))


def _csv(filename: str, events: QuerySet[AuditEvent]) -> Download:
    stored = in_chunks(events.values_list(*_COLUMNS.values()))
    rows = ([dumps(cell).decode() if isinstance(cell, dict) else cell for cell in row] for row in stored)
    return csv_download(filename, list(_COLUMNS), rows)
