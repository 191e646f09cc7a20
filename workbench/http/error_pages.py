"""Errors that no view answered: a problem document for the API, a page for a person."""

import errno
import sys
from contextlib import suppress

from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.csrf import csrf_exempt

from accesspolicy.rpc import errors as connect
from accesspolicy.scim import errors as scim
from tenancy.branding.current import branded_as, current_branding, last_read_branding
from tenancy.errors import Conflict, DiskFull, Forbidden, Invalid, NotFound, Refusal
from tenancy.models.branding import Branding
from tenancy.rest.problems import problem, refused, with_retry_after
from workbench.operations.connections import is_cache_outage

_TITLES = {403: "You cannot do that", 404: "Page not found", 500: "Something went wrong", 503: "Back in a moment"}


def _branding(status: int) -> Branding:
    if status in (403, 404, 409):
        with suppress(InterfaceError, OperationalError):
            return current_branding()
    return last_read_branding()


def _error(request: HttpRequest, status: int, code: str, detail: str) -> HttpResponse:
    if request.path.startswith(connect.PATH_PREFIX):
        return connect.translated(status, code, detail)
    if request.path.startswith(scim.PATH_PREFIX):
        return scim.error_response(status, detail)
    if request.path.startswith("/api/"):
        return problem(status, code, detail)
    # Rendered without the request, so that it needs no session and works with no database.
    with branded_as(_branding(status)):
        context = {"title": _TITLES.get(status, "That did not work"), "detail": detail}
        return HttpResponse(render_to_string("error.html", context), status=status)


def refusal_response(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    if request.path.startswith("/api/"):
        return refused(refusal)
    return with_retry_after(_error(request, refusal.status, refusal.code, refusal.detail), refusal)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "The request was malformed, too large, or for a host other than that of WORKBENCH_BASE_URL."
    return refusal_response(request, Invalid("bad_request", detail))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_response(request, Forbidden("forbidden", "Your role does not allow this. Ask an owner for access."))


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return refusal_response(request, Forbidden("csrf_failed", "That form has expired. Reload the page and try again."))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return refusal_response(request, NotFound())


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    raise Http404


def _has_code(error: BaseException | None, *codes: int | str) -> bool:
    cause = error and (error.__cause__ or error)
    return any(getattr(cause, name, None) in codes for name in ("errno", "sqlite_errorname", "sqlstate"))


def _disk_is_full(error: BaseException | None) -> bool:
    return _has_code(error, errno.ENOSPC, errno.EDQUOT, "SQLITE_FULL", "53100")


def _changed_meanwhile(error: BaseException | None) -> bool:
    # Foreign keys are checked at commit, by when another request may have deleted the bench or account.
    return _has_code(error, "23503", "SQLITE_CONSTRAINT_FOREIGNKEY")


class _Fault(Refusal):
    status = 500


class _Outage(Refusal):
    status = 503


def refusal_for(error: BaseException | None) -> Refusal:
    """What a caller is told of any exception, on any transport."""
    if isinstance(error, Refusal):
        return error
    if _changed_meanwhile(error):
        return Conflict("changed_meanwhile", "Something that this depends on has just changed. Try again.")
    if _disk_is_full(error):
        return DiskFull()
    if isinstance(error, OperationalError | InterfaceError) or is_cache_outage(error):
        return _Outage("unavailable", "The database or cache is busy or away. Try again in a moment.", retryAfter=1)
    return _Fault("server_error", "The fault is ours, and has been logged.")


def server_error(request: HttpRequest) -> HttpResponse:
    return refusal_response(request, refusal_for(sys.exception()))


def answer_to(request: HttpRequest, exception: Exception) -> HttpResponse | None:
    """None if the exception is a fault rather than a refusal."""
    if isinstance(exception, Refusal) or _changed_meanwhile(exception):
        return refusal_response(request, refusal_for(exception))
    return None


class RefusalMiddleware(MiddlewareMixin):
    """Lets any page raise a refusal."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        return answer_to(request, exception)
