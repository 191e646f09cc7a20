from tenancy.outbox.admin import deliveries, webhooks

__all__ = ["deliveries", "webhooks"]
