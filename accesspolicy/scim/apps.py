from django.apps import AppConfig


class ScimConfig(AppConfig):
    name = "accesspolicy.scim"

    def ready(self) -> None:
        from accesspolicy.scim.provisioning.receivers import follow_members
        from tenancy import audit

        audit.recorded.connect(follow_members)
