"""Errors as RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any, NotRequired

from django.core.exceptions import PermissionDenied, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import Http404, HttpResponse
from rest_framework import exceptions
from typing_extensions import TypedDict

from tenancy.errors import NotFound, Refusal
from tenancy.text.json import json_response


class Problem(TypedDict):
    type: str
    title: str
    status: int
    code: str
    detail: str
    field: NotRequired[str]
    # Seconds to wait.
    retryAfter: NotRequired[int]
    # With `feature_required`.
    feature: NotRequired[str]
    # With `quota_exceeded`.
    limit: NotRequired[str]
    max: NotRequired[int]
    used: NotRequired[int]
    requested: NotRequired[int]
    tenantId: NotRequired[str]


def problem_body(status: int, code: str, detail: str) -> Problem:
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "code": code, "detail": detail}


def problem(status: int, code: str, detail: str, **facts: Any) -> HttpResponse:
    response = json_response({**problem_body(status, code, detail), **facts}, status, "application/problem+json")
    if status == HTTPStatus.UNAUTHORIZED:
        response["WWW-Authenticate"] = "Bearer"
    return response


def with_retry_after(response: HttpResponse, refusal: Refusal) -> HttpResponse:
    """A refusal that knows how many seconds to wait says so in its fact `retryAfter`."""
    if seconds := refusal.facts.get("retryAfter"):
        response["Retry-After"] = str(seconds)
    return response


def refused(refusal: Refusal) -> HttpResponse:
    field = {"field": refusal.field} if refusal.field else {}
    return with_retry_after(problem(refusal.status, refusal.code, refusal.detail, **field, **refusal.facts), refusal)


def handle_exception(error: Exception, context: Any) -> HttpResponse | None:
    match error:
        case Refusal():
            return refused(error)
        case Http404() | exceptions.NotFound():
            return refused(NotFound())
        case PermissionDenied():
            return problem(403, "forbidden", "You may not do this.")
        case RequestDataTooBig():
            return problem(413, "too_large", "A form's text is at most 1 MiB. Send a file with a file name.")
        case TooManyFieldsSent() | TooManyFilesSent():
            return problem(413, "too_large", "The request has too many fields or files.")
        case exceptions.UnsupportedMediaType():
            return problem(415, "unsupported_media_type", "Send JSON, with `Content-Type: application/json`.")
        case exceptions.ValidationError(detail=dict() as fields):
            field, messages = next(iter(fields.items()))
            first = messages[0] if isinstance(messages, list) else messages
            return problem(400, "invalid", f"{field}: {first}", field=field)
        case exceptions.APIException():
            response = problem(error.status_code, error.default_code, str(error.detail))
            if wait := getattr(error, "wait", None):
                response["Retry-After"] = str(int(wait))
            return response
    return None
