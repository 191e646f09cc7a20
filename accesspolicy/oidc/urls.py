from django.urls import path

from accesspolicy.oidc import api
from accesspolicy.oidc.protocol import authorize, discovery, logout, tokens
from accesspolicy.oidc.sessions_page import SessionsPage

# Under /api/
hub_routes = [
    path("apps", api.Apps.as_view()),
    path("apps/<app_id>", api.OneApp.as_view()),
    path("apps/<app_id>/secret", api.AppSecret.as_view()),
    path("signing-keys", api.SigningKeys.as_view()),
    path("signing-keys/rotate", api.SigningKeyRotation.as_view()),
    path("me/app-sign-ins", api.MyAppSignIns.as_view()),
    path("me/app-sign-ins/<sign_in_id>", api.MyAppSignIn.as_view()),
]

urlpatterns = [
    path("oauth/token", tokens.token, name="oidc_token"),
    path("oauth/revoke", tokens.revoke, name="oidc_revoke"),
    path("oauth/userinfo", tokens.userinfo, name="oidc_userinfo"),
    path("oauth/authorize", authorize.authorize, name="oidc_authorize"),
    path("oauth/new-organization", authorize.new_organization, name="oidc_new_organization"),
    path("oauth/logout", logout.end_session, name="oidc_logout"),
    path("oauth/jwks", discovery.jwks, name="oidc_jwks"),
    path(".well-known/openid-configuration", discovery.configuration),
    # Comes before allauth's own, and so replaces it.
    path("accounts/sessions/", SessionsPage.as_view()),
]
