from django.urls import path

from accesspolicy.sso.api import connections, domains
from accesspolicy.sso.domains.views import ask
from accesspolicy.sso.signin import linking, views

# Under /api/tenants/<tenant>/
tenant_routes = [
    path("domains", domains.Domains.as_view()),
    path("domains/<domain_id>", domains.OneDomain.as_view()),
    path("domains/<domain_id>/verify", domains.DomainVerification.as_view()),
    path("join-requests", domains.JoinRequests.as_view()),
    path("join-requests/<request_id>/approve", domains.JoinApproval.as_view()),
    path("join-requests/<request_id>/decline", domains.JoinRefusal.as_view()),
    path("sso-connections", connections.SsoConnections.as_view()),
    path("sso-connections/<connection_id>", connections.OneSsoConnection.as_view()),
    path("sso-requirement", connections.SsoRequirement.as_view()),
]

urlpatterns = [
    path("sso/<reference>/", views.start, name="sso_start"),
    path("sso/<connection_id>/callback/", views.oidc_callback),
    path("sso/<connection_id>/acs/", views.saml_acs),
    path("sso/<connection_id>/metadata/", views.saml_metadata),
    path("accounts/sso/link/", linking.link, name="sso_link"),
    path("accounts/sso/code/", linking.own_sign_in, name="sso_own_sign_in"),
    path("accounts/sso/code/cancel/", linking.give_up_code, name="sso_give_up_code"),
    path("accounts/join/<tenant>/", ask, name="ask_to_join"),
]
