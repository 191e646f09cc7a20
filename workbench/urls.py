from allauth.account.views import password_reset_from_key
from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from accesspolicy import views as joining
from accesspolicy.api import urls as accesspolicy_api
from tenancy.api import urls as tenancy_api
from tenancy.sites import account_site, operator_site
from workbench import error_pages, views

admin.autodiscover()

APIS = [tenancy_api, accesspolicy_api]

api = [
    path("tenants/<tenant>/", include([route for module in APIS for route in module.tenant_routes])),
    *(route for module in APIS for route in module.hub_routes),
    path("auth/", include("allauth.headless.urls")),
    path("schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path("docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api_docs"),
]

urlpatterns = [
    path("api/", include(api)),
    path("", views.home, name="home"),
    path("invite/<token>/", joining.invite, name="invite"),
    path("join/<slug>/", joining.join_bench, name="join"),
    path("setup/<token>/", joining.setup, name="setup"),
    # allauth's own pattern has no room for the underscore in our ids.
    re_path(
        r"^accounts/password/reset/key/(?P<uidb36>usr_[0-9a-f]+)-(?P<key>.+)/$",
        password_reset_from_key,
        name="account_reset_password_from_key",
    ),
    path("accounts/", include("allauth.urls")),
    path("account/", account_site.urls),
    path("admin/", operator_site.urls),
    path("favicon.ico", RedirectView.as_view(url="/static/workbench/favicon.svg")),
]

handler400 = error_pages.bad_request
handler403 = error_pages.forbidden
handler404 = error_pages.not_found
handler500 = error_pages.server_error
