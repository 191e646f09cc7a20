from django.apps import AppConfig


class OidcConfig(AppConfig):
    name = "accesspolicy.oidc"

    def ready(self) -> None:
        from accesspolicy.joining.landing import HOME_SOURCES
        from accesspolicy.oidc import receivers  # noqa: F401
        from accesspolicy.oidc.models import App
        from accesspolicy.oidc.protocol.bearer import access_token_credential
        from tenancy.authz.credentials import BEARER_READERS

        HOME_SOURCES.append(lambda: {app.id: (app.name, app.home_url) for app in App.objects.exclude(home_url="")})
        # How every JWT begins: `{"` in base64.
        BEARER_READERS["eyJ"] = access_token_credential
