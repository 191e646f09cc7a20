from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from accesspolicy.scim import api, views

endpoint = csrf_exempt(views.ScimEndpoint.as_view())

# Under /api/tenants/{tenant}/
tenant_routes = [
    path("scim-tokens", api.ScimTokens.as_view()),
    path("scim-tokens/<token_id>", api.OneScimToken.as_view()),
    path("scim-users", api.ScimUsers.as_view()),
    path("scim-users/<scim_user_id>/invite", api.ScimUserInvite.as_view()),
    path("scim-requests", api.ScimRequests.as_view()),
]

urlpatterns = [
    path("scim/v2/", endpoint),
    path("scim/v2/<path:path>", endpoint),
    path("new-address/<key>/", views.new_address),
]
