from django.db.models import QuerySet

from tenancy import audit
from tenancy.models import AuditEvent
from tenancy.presenters import AuditEventData, audit_event_data
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import HubView, TenantView, endpoint


class AuditQuery(PageQuery):
    action: str | None = None


def _events(events: QuerySet[AuditEvent], query: AuditQuery) -> Page[AuditEventData]:
    events = events.filter(action=query.action) if query.action else events
    return page(events, query, audit_event_data, newest_first=True)


class AuditEvents(TenantView):
    @endpoint()
    def get(self, query: AuditQuery) -> Page[AuditEventData]:
        """List the bench's audit events, newest first."""
        return _events(audit.events_of(self.access), query)


class HubAuditEvents(HubView):
    @endpoint()
    def get(self, query: AuditQuery) -> Page[AuditEventData]:
        """List the whole hub's audit events, newest first."""
        return _events(audit.all_events(self.actor), query)
