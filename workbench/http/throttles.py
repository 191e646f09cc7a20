"""Rate limits beyond allauth's own, which cover sign-in, signup and password reset."""

import re
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from rest_framework.throttling import SimpleRateThrottle

from tenancy.errors import TooFast
from workbench.http.error_pages import refusal_response

# Where a 404 tells the caller that a token or slug is not one of ours.
_GUESSABLE = re.compile(r"/(invite|setup|join)/|/api/(invites/accept|tenants/[^/]+/join)$")


class MissThrottle(SimpleRateThrottle):
    """Counts only wrong guesses, so that an office behind one address can accept any number of invites."""

    rate = "30/minute"

    def get_cache_key(self, request: Any, view: Any) -> str:
        return f"misses:{self.get_ident(request)[:64]}"

    def throttle_success(self) -> bool:
        return True

    def count_miss(self) -> None:
        super().throttle_success()


class GuessLimitMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponseBase:
        # An API call with a bearer token is either valid, and so not limited, or a 401 that reveals nothing.
        if not _GUESSABLE.match(request.path) or (
            request.path.startswith("/api/") and "HTTP_AUTHORIZATION" in request.META
        ):
            return self.get_response(request)
        throttle: Any = MissThrottle()
        if not throttle.allow_request(request, None):
            refusal = TooFast("throttled", "Too many wrong links. Wait a minute.", retryAfter=60)
            return refusal_response(request, refusal)
        response = self.get_response(request)
        if response.status_code == 404:
            throttle.count_miss()
        return response
