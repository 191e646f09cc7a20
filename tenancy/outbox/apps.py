from django.apps import AppConfig


class OutboxConfig(AppConfig):
    name = "tenancy.outbox"

    def ready(self) -> None:
        from tenancy import audit
        from tenancy.outbox.events import announce_recorded

        audit.recorded.connect(announce_recorded)
