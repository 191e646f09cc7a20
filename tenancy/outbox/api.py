from typing import Literal

from typing_extensions import TypedDict

from tenancy.audit.catalogue import event_types
from tenancy.outbox.actions import deliveries, mail, webhooks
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
from tenancy.rest.views import HubView, endpoint


class NewWebhook(Body):
    url: str
    events: list[str] = ["*"]
    name: str = ""
    tenant_id: str | None = None


class WebhookChanges(Body):
    url: str | None = None
    events: list[str] | None = None
    name: str | None = None
    paused: bool | None = None


class DeliveryQuery(PageQuery):
    to: str | None = None
    state: Literal["pending", "delivered", "failed"] | None = None


class FailedDeliveries(Body):
    to: str


class Recipient(Body):
    to: str


class EventTypesData(TypedDict):
    types: list[str]


class ReplayedData(TypedDict):
    replayed: int


class Webhooks(HubView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[WebhookData]:
        """List webhooks."""
        return page(webhooks.webhooks(self.actor), query, webhook_data)

    @endpoint(status=201)
    def post(self, body: NewWebhook) -> WebhookWithSecretData:
        """Subscribe a URL to events.

        `tenantId` narrows it to one bench and all under it. The signing secret is shown once.
        """
        return webhook_with_secret_data(*webhooks.create_webhook(self.actor, **dict(body)))


class OneWebhook(HubView):
    @endpoint()
    def get(self, webhook_id: str) -> WebhookData:
        """Get a webhook."""
        return webhook_data(webhooks.webhook(self.actor, webhook_id))

    @endpoint()
    def patch(self, webhook_id: str, body: WebhookChanges) -> WebhookData:
        """Change, pause or resume a webhook."""
        return webhook_data(webhooks.update_webhook(self.actor, webhook_id, **dict(body)))

    @endpoint()
    def delete(self, webhook_id: str) -> None:
        """Delete a webhook and its deliveries."""
        webhooks.delete_webhook(self.actor, webhook_id)


class WebhookSecret(HubView):
    @endpoint(creates=True)
    def post(self, webhook_id: str) -> WebhookWithSecretData:
        """Replace a webhook's signing secret.

        For 24 hours deliveries are signed with both the old and the new one.
        """
        return webhook_with_secret_data(*webhooks.rotate_secret(self.actor, webhook_id))


class WebhookTest(HubView):
    @endpoint(status=201)
    def post(self, webhook_id: str) -> DeliveryData:
        """Send a `webhook.test` event."""
        return delivery_data(webhooks.send_test(self.actor, webhook_id))


class Deliveries(HubView):
    @endpoint()
    def get(self, query: DeliveryQuery) -> Page[DeliveryData]:
        """List deliveries, newest first.

        `to` is a webhook's id, or `mail`.
        """
        rows = deliveries.deliveries(self.actor, to=query.to, state=query.state)
        return page(rows, query, delivery_data, newest_first=True)


class OneDelivery(HubView):
    @endpoint()
    def get(self, delivery_id: str) -> DeliveryData:
        """Get a delivery, with its latest attempts."""
        return delivery_data(deliveries.delivery(self.actor, delivery_id))


class Replay(HubView):
    @endpoint()
    def post(self, delivery_id: str) -> DeliveryData:
        """Send a delivery again, under the same id."""
        return delivery_data(deliveries.replay(self.actor, delivery_id))


class ReplayFailed(HubView):
    @endpoint()
    def post(self, body: FailedDeliveries) -> ReplayedData:
        """Send again all that failed for one receiver.

        `to` is a webhook's id, or `mail`.
        """
        return {"replayed": deliveries.replay_failed(self.actor, to=body.to)}


class EventTypes(HubView):
    @endpoint()
    def get(self) -> EventTypesData:
        """List the types of event that a webhook can subscribe to."""
        self.actor.require_operator()
        return {"types": list(event_types())}


class MailTest(HubView):
    @endpoint(status=201)
    def post(self, body: Recipient) -> DeliveryData:
        """Send a test mail.

        Get the delivery again for the mail server's answer.
        """
        return delivery_data(mail.queue_test_mail(self.actor, body.to))
