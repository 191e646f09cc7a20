from functools import partial
from typing import Any

from django.db.models import QuerySet

from tenancy import audit
from tenancy.audit.filters import Filters
from tenancy.audit.product import record_product_event
from tenancy.authz.actors import Actor
from tenancy.models import AuditEvent
from tenancy.presenters import AuditEventData, audit_event_data
from tenancy.rest.inputs import Body, Query, Time
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import HubView, TenantView, endpoint


class AuditFilters(Query):
    exact = ("actorId", "targetId")

    action: str | None = None
    actor_id: str | None = None
    target_id: str | None = None
    since: Time | None = None
    until: Time | None = None

    def filters(self) -> Filters:
        return Filters(**{name: getattr(self, name) for name in AuditFilters.model_fields})


class AuditQuery(AuditFilters, PageQuery):
    pass


class ProductTarget(Body):
    type: str
    id: str
    label: str


class ProductEvent(Body):
    action: str
    user_id: str | None = None
    target: ProductTarget
    data: dict[str, Any] | None = None


def _events(actor: Actor, events: QuerySet[AuditEvent], query: AuditQuery) -> Page[AuditEventData]:
    present = partial(audit_event_data, to_operator=actor.operator)
    return page(query.filters().apply(events), query, present, newest_first=True)


class AuditEvents(TenantView):
    @endpoint()
    def get(self, query: AuditQuery) -> Page[AuditEventData]:
        """List the bench's audit events, newest first.

        An event at `since` is included, and one at `until` is not.
        """
        return _events(self.actor, audit.events_of(self.access), query)

    @endpoint(status=201)
    def post(self, body: ProductEvent) -> AuditEventData:
        """Record an event of your own product in the bench's log.

        Partners only. `userId` names the member who acted, and `data` comes back as `after`.
        """
        target = {f"target_{name}": value for name, value in body.target}
        return audit_event_data(
            record_product_event(self.access, body.action, user_id=body.user_id, data=body.data, **target)
        )


class HubAuditEvents(HubView):
    @endpoint()
    def get(self, query: AuditQuery) -> Page[AuditEventData]:
        """List the whole hub's audit events, newest first."""
        return _events(self.actor, audit.all_events(self.actor), query)
