from django.apps import AppConfig


class SsoConfig(AppConfig):
    name = "accesspolicy.sso"

    def ready(self) -> None:
        from accesspolicy.sso import receivers  # noqa: F401
