from django.urls import path

from tenancy.outbox import api, bench_api

# Under /api/tenants/<tenant>/
tenant_routes = [
    path("webhooks", bench_api.BenchWebhooks.as_view()),
    path("webhooks/event-types", bench_api.BenchEventTypes.as_view()),
    path("webhooks/deliveries", bench_api.BenchDeliveries.as_view()),
    path("webhooks/deliveries/replay", bench_api.BenchReplayFailed.as_view()),
    path("webhooks/deliveries/<delivery_id>", bench_api.OneBenchDelivery.as_view()),
    path("webhooks/deliveries/<delivery_id>/replay", bench_api.BenchReplay.as_view()),
    path("webhooks/<webhook_id>", bench_api.OneBenchWebhook.as_view()),
    path("webhooks/<webhook_id>/secret", bench_api.BenchWebhookSecret.as_view()),
    path("webhooks/<webhook_id>/test", bench_api.BenchWebhookTest.as_view()),
]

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
