from tenancy.outbox.admin import deliveries, mail, webhooks

__all__ = ["deliveries", "mail", "webhooks"]
