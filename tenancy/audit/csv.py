"""The audit log as a CSV file, oldest event first."""

from django.db.models import QuerySet

from tenancy import audit
from tenancy.audit.filters import Filters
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
    "source": "source",
    "ip": "shown_ip",
    "requestId": "request_id",
}


def bench_audit_csv(access: Access, filters: Filters) -> Download:
    return audit_csv(access.tenant.slug, filters.apply(audit.events_of(access)), access.actor)


def hub_audit_csv(actor: Actor, filters: Filters) -> Download:
    return audit_csv("hub", filters.apply(audit.all_events(actor)), actor)


def audit_csv(name: str, events: QuerySet[AuditEvent], reader: Actor) -> Download:
    def row(event: AuditEvent) -> list[object]:
        cells = {**vars(event), "source": event.source, "shown_ip": event.ip_shown(to_operator=reader.operator)}
        return [dumps(cell).decode() if isinstance(cell, dict) else cell for cell in map(cells.get, _COLUMNS.values())]

    return csv_download(f"{name}-audit.csv", list(_COLUMNS), map(row, in_chunks(events.defer("search_text", "names"))))
