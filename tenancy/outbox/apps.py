from django.apps import AppConfig


class OutboxConfig(AppConfig):
    name = "tenancy.outbox"

    def ready(self) -> None:
        from tenancy import audit
        from tenancy.outbox.events import announce_recorded
        from tenancy.outbox.makers import pause_orphans

        audit.recorded.connect(announce_recorded)
        audit.recorded.connect(pause_orphans)
