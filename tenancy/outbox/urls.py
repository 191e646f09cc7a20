from django.urls import path

from tenancy.outbox import api

# Under /api/
hub_routes = [
    path("webhooks", api.Webhooks.as_view()),
    path("mail/test", api.MailTest.as_view()),
    path("webhooks/event-types", api.EventTypes.as_view()),
    path("webhooks/deliveries", api.Deliveries.as_view()),
    path("webhooks/deliveries/replay", api.ReplayFailed.as_view()),
    path("webhooks/deliveries/<delivery_id>", api.OneDelivery.as_view()),
    path("webhooks/deliveries/<delivery_id>/replay", api.Replay.as_view()),
    path("webhooks/<webhook_id>", api.OneWebhook.as_view()),
    path("webhooks/<webhook_id>/secret", api.WebhookSecret.as_view()),
    path("webhooks/<webhook_id>/test", api.WebhookTest.as_view()),
]
