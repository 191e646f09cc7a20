from django.apps import AppConfig


class OidcConfig(AppConfig):
    name = "accesspolicy.oidc"

    def ready(self) -> None:
        from accesspolicy.oidc import receivers  # noqa: F401
        from accesspolicy.oidc.protocol.bearer import access_token_credential
        from tenancy.authz.credentials import BEARER_READERS

        # How every JWT begins: `{"` in base64.
        BEARER_READERS["eyJ"] = access_token_credential
