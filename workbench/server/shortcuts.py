"""Calls the busiest read-only views without Django's handler, its middleware and DRF's dispatch.

A shortcut gives only a 200. A refusal, or anything unusual, takes the whole way, which alone knows how to answer it.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from io import BytesIO
from typing import Any, NamedTuple

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpResponse
from django.urls import URLPattern, get_resolver
from django.utils.module_loading import import_string

from accesspolicy.oidc.cors import is_cross_origin
from tenancy.rest.authentication import HubAuthentication
from tenancy.rest.views import HubView, Shortcut
from tenancy.text.json import dumps, loads
from workbench.admission.calls import Call
from workbench.http.api_index import ApiIndex
from workbench.http.bearer import stack_is_ours
from workbench.http.edge import FORWARDING_HEADERS, refuse_null_characters
from workbench.server.answers import Answer

MAX_BODY_BYTES = 4096

# These judge a request by its host, scheme and forwarding headers alone, and add the same headers to every answer.
_OUTER_MIDDLEWARE = (
    "django.middleware.common.CommonMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "workbench.http.edge.EdgeMiddleware",
)
_JSON = frozenset({"application/json", "application/json; charset=utf-8", "application/json;charset=UTF-8"})


class Route(NamedTuple):
    pattern: str
    view: type[HubView]
    on_loop: bool
    allow: bytes


class _Request:
    """As much of DRF's request as these views use."""

    def __init__(self, environ: dict[str, Any], body: bytes) -> None:
        self.META, self.method, self.stream = environ, environ["REQUEST_METHOD"], body
        self.data = loads(body) if body else {}

    @cached_property
    def _request(self) -> WSGIRequest:
        return WSGIRequest({**self.META, "wsgi.input": BytesIO()})


class Shortcuts:
    def __init__(self) -> None:
        self.routes = dict(_routes()) if stack_is_ours() else {}

    def route_of(self, call: Call, environ: dict[str, Any]) -> Route | None:
        path = environ["PATH_INFO"]
        route = self.routes.get((call.method, path.replace(f"s/{call.bench}/", "s/<tenant>/", 1)))
        if route is None or ("<tenant>" in route.pattern) != bool(call.bench) or is_cross_origin(environ):
            return None
        if call.authorization is not None and settings.OPERATIONS.token_rate:
            return None
        length = environ.get("CONTENT_LENGTH", "")
        if call.method == "GET":
            return route if length in ("", "0") and "HTTP_TRANSFER_ENCODING" not in environ else None
        small = length.isdigit() and int(length) <= MAX_BODY_BYTES
        return route if small and environ.get("CONTENT_TYPE") in _JSON else None


def _routes() -> Iterator[tuple[tuple[str, str], Route]]:
    for index in get_resolver().url_patterns:
        for url in index.url_patterns if isinstance(index, ApiIndex) else ():
            view: Any = isinstance(url, URLPattern) and getattr(url.callback, "cls", None)
            for method, shortcut in getattr(view, "shortcuts", {}).items():
                allow = ", ".join(_allowed_methods(view)).encode()
                yield (method, f"/{url.pattern}"), Route(f"/{url.pattern}", view, shortcut is Shortcut.ON_LOOP, allow)


def _allowed_methods(view_class: type[HubView]) -> list[str]:
    view = view_class()
    view.setup(None)  # type: ignore[arg-type]
    return view.allowed_methods


def answer_by(route: Route, call: Call, environ: dict[str, Any], body: bytes) -> Answer:
    """Whatever this raises, send the request the whole way."""
    if not route.on_loop:
        call.tag_logs()
    headers = [*_outer_headers(environ), (b"Allow", route.allow), (b"X-Request-ID", call.request_id.encode())]
    request: Any = _Request(environ, body)
    if environ["QUERY_STRING"]:
        refuse_null_characters(request._request)
    view = route.view(request=request, kwargs={"tenant": call.bench} if call.bench else {})
    request.parser_context = {"view": view}
    request.user, request.auth = HubAuthentication().authenticate(request)
    # A cycle would be left to the collector, whose pauses look like heavy work.
    del request.parser_context
    view.check_caller(request)
    data = dumps(getattr(view, call.method.lower()).result(view, request))
    if call.authorization is None and "HTTP_X_SESSION_TOKEN" not in environ:
        headers.append((b"Vary", b"Cookie"))
    call.route = route.pattern
    call.report(200, tenant_id=request.auth and request.auth.tenant_id, actor_id=request.user.id)
    return Answer(200, headers, data)


def _outer_headers(environ: dict[str, Any]) -> tuple[tuple[bytes, bytes], ...]:
    forwarded = not FORWARDING_HEADERS.isdisjoint(environ)
    return _headers_for(
        environ["HTTP_HOST"][:300], environ["wsgi.url_scheme"], environ.get("HTTP_X_FORWARDED_PROTO", "")[:8], forwarded
    )


@lru_cache(maxsize=32)
def _headers_for(host: str, scheme: str, forwarded_scheme: str, forwarded: bool) -> tuple[tuple[bytes, bytes], ...]:
    """Asks the middleware itself, once."""
    environ = {"REQUEST_METHOD": "GET", "PATH_INFO": "/api/me", "wsgi.input": BytesIO(), "wsgi.url_scheme": scheme}
    environ |= {"HTTP_HOST": host} | ({"HTTP_X_FORWARDED_PROTO": forwarded_scheme} if forwarded else {})

    def handler(request: WSGIRequest) -> HttpResponse:
        return HttpResponse(content_type="application/json")

    for name in _OUTER_MIDDLEWARE:
        handler = import_string(name)(handler)
    response = handler(WSGIRequest(environ))
    if response.status_code != 200:
        raise DisallowedHost
    return tuple((name.encode(), value.encode()) for name, value in response.items() if name != "Content-Length")
