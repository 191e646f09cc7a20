from importlib import import_module
from importlib.util import find_spec

from allauth.account.views import password_reset_from_key
from django.conf import settings
from django.contrib import admin
from django.urls import URLPattern, URLResolver, include, path, re_path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from tenancy.sites import account_site, operator_site
from workbench.http import error_pages, views
from workbench.http.api_index import ApiIndex

admin.autodiscover()


def routes(name: str) -> list[URLPattern | URLResolver]:
    """What the apps' `urls` modules list under this name."""
    modules = [f"{app}.urls" for app in settings.HUB_APPS if find_spec(f"{app}.urls")]
    return [route for module in modules for route in getattr(import_module(module), name, [])]


library_routes: list[URLPattern | URLResolver] = [
    # allauth mounts these although the hub keeps no phone numbers.
    re_path(r"^auth/\w+/v1/(?:account|auth)/phone", error_pages.no_such_route),
    path("auth/", include("allauth.headless.urls")),
    path("schema", SpectacularJSONAPIView.as_view(generator_class=views.KeptSchema), name="schema"),
    path("docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api_docs"),
]

urlpatterns = [
    ApiIndex(routes("tenant_routes"), routes("hub_routes")),
    path("api/", include(library_routes)),
    path("", views.home, name="home"),
    *routes("urlpatterns"),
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
