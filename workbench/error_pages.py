"""Errors that no view answered: a problem document for the API, a page for a person."""

import sys

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin

from tenancy.errors import Forbidden, Invalid, NotFound, Refusal
from tenancy.rest.problems import problem

_TITLES = {403: "You cannot do that", 404: "Page not found", 500: "Something went wrong", 503: "Back in a moment"}


def _error(request: HttpRequest, status: int, code: str, detail: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return problem(status, code, detail)
    # Rendered without the request, so that it needs no session and no database.
    context = {"title": _TITLES.get(status, "That did not work"), "detail": detail}
    return HttpResponse(render_to_string("error.html", context), status=status)


def refusal_response(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return _error(request, refusal.status, refusal.code, refusal.detail)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "The request was malformed, too large, or for a host other than that of WORKBENCH_BASE_URL."
    return refusal_response(request, Invalid("bad_request", detail))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_response(request, Forbidden("forbidden", "Your role does not allow this. Ask an owner for access."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refusal_response(request, Forbidden("csrf_failed", "That form has expired. Reload the page and try again."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_response(request, NotFound())


def server_error(request: HttpRequest) -> HttpResponse:
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        response = _error(request, 503, "unavailable", "The database is busy or away. Try again in a moment.")
        response["Retry-After"] = "1"
        return response
    return _error(request, 500, "server_error", "The fault is ours, and has been logged.")


class RefusalMiddleware(MiddlewareMixin):
    """Lets any page raise a refusal."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return refusal_response(request, exception) if isinstance(exception, Refusal) else None
