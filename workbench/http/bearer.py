"""Takes an API call with a bearer token straight to its view. The middleware further in serves cookies and pages."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase
from django.urls import Resolver404, ResolverMatch, get_resolver

from accesspolicy.scim.views import ScimEndpoint
from tenancy.rest.views import HubView
from workbench.http.error_pages import answer_to


def stack_is_ours() -> bool:
    """A team's own middleware may guard views, so beside any, as with atomic requests, nothing is skipped."""
    atomic = settings.DATABASES["default"].get("ATOMIC_REQUESTS")
    return not atomic and tuple(settings.MIDDLEWARE) == settings.HUB_MIDDLEWARE


class BearerMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        if not stack_is_ours():
            raise MiddlewareNotUsed
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        match = _hub_route(request) if "HTTP_AUTHORIZATION" in request.META else None
        if match is None:
            return self.get_response(request)
        request.resolver_match = match
        try:
            response: Any = match.func(request, *match.args, **match.kwargs)
            return response.render() if hasattr(response, "render") else response  # type: ignore[no-any-return]
        except Exception as error:
            if (answer := answer_to(request, error)) is None:
                raise
            return answer


def _hub_route(request: HttpRequest) -> ResolverMatch | None:
    """Only these views are known to take their caller from the token, and never from a cookie beside it."""
    try:
        match = get_resolver().resolve(request.path_info)
    except Resolver404:
        return None
    return match if issubclass(getattr(match.func, "view_class", object), HubView | ScimEndpoint) else None
