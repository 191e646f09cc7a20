"""A bench's own webhooks: the routes of `api`, for its owners."""

from tenancy.audit.catalogue import event_types
from tenancy.outbox.actions import deliveries, webhooks
from tenancy.outbox.api import DeliveryQuery, EventTypesData, FailedDeliveries, ReplayedData, WebhookChanges
from tenancy.outbox.presenters import (
    DeliveryData,
    WebhookData,
    WebhookWithSecretData,
    delivery_data,
    webhook_data,
    webhook_with_secret_data,
)
from tenancy.rest.inputs import Body
from tenancy.rest.paging import Page, PageQuery, page
from tenancy.rest.views import TenantView, endpoint


class NewBenchWebhook(Body):
    url: str
    events: list[str] = ["*"]
    name: str = ""


class BenchWebhooks(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[WebhookData]:
        """List the bench's own webhooks."""
        return page(webhooks.webhooks(self.access), query, webhook_data)

    @endpoint(status=201)
    def post(self, body: NewBenchWebhook) -> WebhookWithSecretData:
        """Subscribe a public URL to the events of this bench and those under it.

        It hears only from benches whose log you may read. The signing secret is shown once.
        """
        return webhook_with_secret_data(*webhooks.create_webhook(self.access, **dict(body)))


class OneBenchWebhook(TenantView):
    @endpoint()
    def get(self, webhook_id: str) -> WebhookData:
        """Get one of the bench's webhooks."""
        return webhook_data(webhooks.webhook(self.access, webhook_id))

    @endpoint()
    def patch(self, webhook_id: str, body: WebhookChanges) -> WebhookData:
        """Change, pause or resume one of the bench's webhooks.

        Whoever changes its URL or events, or resumes it, becomes its maker.
        """
        return webhook_data(webhooks.update_webhook(self.access, webhook_id, **dict(body)))

    @endpoint()
    def delete(self, webhook_id: str) -> None:
        """Delete one of the bench's webhooks, and its deliveries."""
        webhooks.delete_webhook(self.access, webhook_id)


class BenchWebhookSecret(TenantView):
    @endpoint(creates=True)
    def post(self, webhook_id: str) -> WebhookWithSecretData:
        """Replace the signing secret of one of the bench's webhooks.

        For 24 hours deliveries are signed with both the old and the new one.
        """
        return webhook_with_secret_data(*webhooks.rotate_secret(self.access, webhook_id))


class BenchWebhookTest(TenantView):
    @endpoint(status=201)
    def post(self, webhook_id: str) -> DeliveryData:
        """Send a `webhook.test` event to one of the bench's webhooks."""
        return delivery_data(webhooks.send_test(self.access, webhook_id))


class BenchDeliveries(TenantView):
    @endpoint()
    def get(self, query: DeliveryQuery) -> Page[DeliveryData]:
        """List the deliveries of the bench's webhooks, newest first.

        `to` is a webhook's id.
        """
        rows = deliveries.deliveries(self.access, to=query.to, state=query.state)
        return page(rows, query, delivery_data, newest_first=True)


class OneBenchDelivery(TenantView):
    @endpoint()
    def get(self, delivery_id: str) -> DeliveryData:
        """Get one of the bench's deliveries, with its latest attempts."""
        return delivery_data(deliveries.delivery(self.access, delivery_id))


class BenchReplay(TenantView):
    @endpoint()
    def post(self, delivery_id: str) -> DeliveryData:
        """Send one of the bench's deliveries again, under the same id."""
        return delivery_data(deliveries.replay(self.access, delivery_id))


class BenchReplayFailed(TenantView):
    @endpoint()
    def post(self, body: FailedDeliveries) -> ReplayedData:
        """Send again all that failed for one of the bench's webhooks."""
        return {"replayed": deliveries.replay_failed(self.access, to=body.to)}


class BenchEventTypes(TenantView):
    @endpoint()
    def get(self) -> EventTypesData:
        """List the types of event that the bench's webhooks can subscribe to."""
        self.access.require_owner()
        return {"types": list(event_types())}
