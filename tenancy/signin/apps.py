from django.apps import AppConfig

from tenancy.encryption import register_sealed_json


class SigninConfig(AppConfig):
    name = "tenancy.signin"

    def ready(self) -> None:
        from tenancy.signin import receivers  # noqa: F401

        register_sealed_json("mfa.Authenticator", "data", keys=["secret", "seed", "migrated_codes"])
