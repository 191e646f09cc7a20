from django.apps import AppConfig

from tenancy.encryption import register_sealed_json


class SigninConfig(AppConfig):
    name = "accesspolicy.signin"

    def ready(self) -> None:
        from accesspolicy.signin import receivers  # noqa: F401

        register_sealed_json("mfa.Authenticator", "data", keys=["secret", "seed", "migrated_codes"])
