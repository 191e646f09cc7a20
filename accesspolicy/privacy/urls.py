from django.urls import path

from accesspolicy.privacy import api

hub_routes = [
    path("me/export", api.OwnExport.as_view()),
    path("users/<user_id>", api.DeletableUser.as_view()),
    path("users/<user_id>/export", api.UserExport.as_view()),
    path("users/<user_id>/erase", api.Erasure.as_view()),
]
