"""HTTP's side of admission: describes a request as a call, applies the rate limit to it, and reports it."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase, parse_cookie

from tenancy.errors import TooFast
from workbench.admission.calls import Call
from workbench.admission.rates import limit_rate
from workbench.http.error_pages import refusal_response

CALL = "workbench.call"

_BENCH = re.compile(r"/(?:api/tenants|t)/([\w-]{1,63})(?:/|$)", re.ASCII)


def describe(environ: Mapping[str, Any]) -> Call:
    authorization, bench = environ.get("HTTP_AUTHORIZATION"), _BENCH.match(environ["PATH_INFO"])
    return Call(
        method=environ["REQUEST_METHOD"],
        address=_address(environ),
        authorization=authorization,
        session_key=_session_key(environ) if authorization is None else None,
        bench=bench[1] if bench else None,
        request_id=environ.get("HTTP_X_REQUEST_ID", ""),
    )


def _session_key(environ: Mapping[str, Any]) -> Any:
    cookies = environ.get("HTTP_COOKIE", "")
    return environ.get("HTTP_X_SESSION_TOKEN") or parse_cookie(cookies).get(settings.SESSION_COOKIE_NAME)


def _address(environ: Mapping[str, Any]) -> Any:
    if (forwarded := environ.get("HTTP_X_FORWARDED_FOR")) and (proxies := settings.HUB.trusted_proxies):
        return forwarded.split(",")[-proxies:][0].strip()[:64]
    return environ.get("REMOTE_ADDR", "")


class ReportMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        # Described here only under plain WSGI.
        call = request.META.get(CALL) or request.META.setdefault(CALL, describe(request.META))
        call.tag_logs()
        response = self.get_response(request)
        response["X-Request-ID"] = call.request_id
        if match := request.resolver_match:
            call.route = ("/t/<tenant>/" if hasattr(request, "urlconf") else "/") + match.route
        access = getattr(request, "access", None) or getattr(request, "auth", None)
        call.report(response.status_code, tenant_id=access and access.tenant_id, actor_id=access and access.actor.id)
        return response


class TokenRateMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        if not settings.OPERATIONS.token_rate:
            raise MiddlewareNotUsed
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        try:
            limit_rate(request.META[CALL])
        except TooFast as refusal:
            return refusal_response(request, refusal)
        return self.get_response(request)
