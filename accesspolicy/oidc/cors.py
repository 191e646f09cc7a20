"""Lets pages at an app's own origin call the token endpoints and the API. Never with cookies."""

from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import patch_vary_headers

from accesspolicy.oidc.uris import origin_of
from tenancy.db.sql import fetch_prepared

_TOKEN_ENDPOINTS = frozenset({"/oauth/token", "/oauth/revoke", "/oauth/userinfo"})
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, If-Match, If-None-Match, X-Request-ID",
    "Access-Control-Max-Age": "600",
}


def is_cross_origin(environ: Mapping[str, Any]) -> bool:
    own = f"{environ.get('wsgi.url_scheme')}://{environ.get('HTTP_HOST')}"
    return environ.get("HTTP_ORIGIN") not in (None, settings.HUB.base_url, own)


def _is_preflight(request: HttpRequest) -> bool:
    return request.method == "OPTIONS" and "HTTP_ACCESS_CONTROL_REQUEST_METHOD" in request.META


def _is_open_to_apps(request: HttpRequest) -> bool:
    in_api = request.path.startswith("/api/") and not request.path.startswith("/api/auth/")
    by_token = "HTTP_AUTHORIZATION" in request.META or _is_preflight(request)
    return request.path in _TOKEN_ENDPOINTS or (in_api and by_token)


def _is_registered(origin: str) -> bool:
    rows = fetch_prepared("SELECT redirect_uris FROM oidc_app", [])
    return any(origin_of(uri) == origin for (uris,) in rows for uri in uris.split())


class CorsMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        origin = request.META.get("HTTP_ORIGIN", "")
        if not (is_cross_origin(request.META) and _is_open_to_apps(request) and _is_registered(origin)):
            return self.get_response(request)
        if _is_preflight(request):
            response: HttpResponseBase = HttpResponse(status=204, headers=_PREFLIGHT)
        else:
            response = self.get_response(request)
            response["Access-Control-Expose-Headers"] = "*"
        response["Access-Control-Allow-Origin"] = origin
        patch_vary_headers(response, ["Origin"])
        return response
