"""The JSON shapes of apps, their sign-ins and signing keys, shared by the API and by `--json`."""

from datetime import datetime

from django.conf import settings
from typing_extensions import TypedDict

from accesspolicy.oidc.models import App, AppSignIn, SigningKey


class AppData(TypedDict):
    id: str
    name: str
    issuer: str
    clientId: str
    public: bool
    redirectUris: list[str]
    postLogoutRedirectUris: list[str]
    homeUrl: str | None
    createdAt: datetime


class AppWithSecretData(AppData):
    clientSecret: str | None


def app_data(app: App) -> AppData:
    return {
        "id": app.id,
        "name": app.name,
        "issuer": settings.HUB.base_url,
        "clientId": app.id,
        "public": app.public,
        "redirectUris": app.redirect_uris.split(),
        "postLogoutRedirectUris": app.post_logout_redirect_uris.split(),
        "homeUrl": app.home_url or None,
        "createdAt": app.created_at,
    }


def app_with_secret_data(app: App, secret: str | None) -> AppWithSecretData:
    return {**app_data(app), "clientSecret": secret}


def environment_lines(app: App, secret: str | None = None) -> str:
    """The app's settings, as lines of a `.env` file."""
    values = {
        "OIDC_ISSUER": settings.HUB.base_url,
        "OIDC_CLIENT_ID": app.id,
        "OIDC_CLIENT_SECRET": secret,
        "OIDC_REDIRECT_URI": app.redirect_uris.split()[0],
    }
    return "\n".join(f"{name}={value}" for name, value in values.items() if value)


class AppSignInData(TypedDict):
    id: str
    appId: str
    appName: str
    tenantId: str
    tenantName: str
    refreshedAt: datetime | None
    createdAt: datetime


def app_sign_in_data(sign_in: AppSignIn) -> AppSignInData:
    return {
        "id": sign_in.id,
        "appId": sign_in.app_id,
        "appName": sign_in.app.name,
        "tenantId": sign_in.principal.tenant_id,
        "tenantName": sign_in.principal.tenant.name,
        "refreshedAt": sign_in.refreshed_at,
        "createdAt": sign_in.created_at,
    }


class SigningKeyData(TypedDict):
    id: str
    state: SigningKey.State
    expiresAt: datetime | None
    createdAt: datetime


def signing_key_data(key: SigningKey) -> SigningKeyData:
    state = SigningKey.State(key.state)
    return {"id": key.id, "state": state, "expiresAt": key.expires_at, "createdAt": key.created_at}
