from django.conf import settings
from django.urls import path

from accesspolicy.signin import api, pages

# Under /api/tenants/<tenant>/
tenant_routes = [path("mfa", api.BenchMfa.as_view())]

# Under /api/
hub_routes = [path("operator-mfa", api.OperatorMfa.as_view())]

# These come before allauth's own, and so replace those with the same path.
urlpatterns = [
    path("accounts/confirm-email/", pages.check_your_email),
    path("accounts/signup/without-invite/", pages.sign_up_without_invite, name="signup_without_invite"),
]
if settings.HUB.oidc_providers:
    # Imported only here, since the client and its libraries are slow to load.
    from accesspolicy.signin.oidc_client import callback

    urlpatterns.append(path("accounts/oidc/<provider_id>/login/callback/", callback))
