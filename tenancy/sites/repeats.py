"""Makes one rendering of a form act once, whichever view it posts to.

Django masks the CSRF token afresh for each page that it draws, so that token already names the rendering.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.middleware.csrf import CSRF_TOKEN_LENGTH

from tenancy.errors import Conflict
from tenancy.idempotency import Kept, claim, fingerprint, holding

# A tab that shows a form's result posts it again when it is reloaded, even days later.
SPENT_FOR = timedelta(days=14)


class ActOnceMiddleware:
    """Goes outside the session's middleware: a repeat needs the cookies that signing in set, which it may have lost."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponseBase:
        if request.method != "POST" or request.path.startswith("/api/") or not (rendering := _rendering(request)):
            return self.get_response(request)
        sent = fingerprint(dict(request.POST.lists()), dict(request.FILES.lists()))
        return self.once(request, fingerprint("form", rendering, request.get_full_path()), sent)

    def once(self, request: Any, key: str, sent: str) -> HttpResponseBase:
        try:
            kept = claim(key)
        except Conflict as refusal:
            request.unanswered_repeat = refusal
            return self.open_form(request)
        if kept:
            return self.repeat(request, key, sent, kept)
        with holding(key, SPENT_FOR) as keep:
            response = self.get_response(request)
            if _acted(request, response):
                after = request.COOKIES | {name: cookie.value for name, cookie in response.cookies.items()}
                keep(response, request.user.pk, sent=sent, browsers=[_browser(request.COOKIES), _browser(after)])
            return response

    def repeat(self, request: Any, key: str, sent: str, kept: Kept) -> HttpResponseBase:
        if kept.facts["sent"] == sent and _browser(request.COOKIES) in kept.facts["browsers"]:
            # A page may hold a secret, so it is only for someone who can still open its form.
            if kept.response.status_code == 200 and (form := self.open_form(request)).status_code != 200:
                return form
            return kept.response
        # The sites' forms come back with this. Others, such as a signup that was corrected after Back, may go on.
        detail = "This form was sent once already, so nothing more was done. Send it again if you mean to."
        request.refusal = Conflict("already_sent", detail)
        if kept.facts["sent"] == sent:
            return self.get_response(request)
        return self.once(request, fingerprint(key, sent), sent)

    def open_form(self, request: HttpRequest) -> HttpResponseBase:
        request.method = "GET"
        return self.get_response(request)

    def process_view(self, request: HttpRequest, *args: Any) -> None:
        if refusal := getattr(request, "unanswered_repeat", None):
            messages.error(request, refusal.detail)


def _rendering(request: HttpRequest) -> str | None:
    token = request.POST.get("csrfmiddlewaretoken", "") if settings.CSRF_COOKIE_NAME in request.COOKIES else ""
    return token if len(token) == CSRF_TOKEN_LENGTH else None


def _browser(cookies: dict[str, str]) -> str:
    return fingerprint(cookies.get(settings.SESSION_COOKIE_NAME, ""), cookies.get(settings.CSRF_COOKIE_NAME, ""))


def _acted(request: Any, response: HttpResponseBase) -> bool:
    """A view that has acted redirects, or shows a result. One that draws its form again has not."""
    if not hasattr(request, "user"):
        return False
    redrawn = "form" in (getattr(response, "context_data", None) or {})
    shows_result = response.status_code == 200 and request.user.is_authenticated and not redrawn
    return shows_result or response.status_code in (302, 303)
