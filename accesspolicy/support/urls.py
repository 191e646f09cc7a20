from django.urls import path

from accesspolicy.support import api

tenant_routes = [path("view-as", api.ViewAs.as_view())]

hub_routes = [
    path("users/<user_id>/password-reset", api.PasswordReset.as_view()),
    path("users/<user_id>/mfa-reset", api.MfaReset.as_view()),
    path("users/<user_id>/sign-out", api.SignOut.as_view()),
    path("me/view-as", api.OwnViewing.as_view()),
]
