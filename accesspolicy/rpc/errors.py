"""The code that Connect and gRPC give for each refusal. Every command loads this, so it imports neither library."""

from typing import NamedTuple

from django.http import HttpResponse

from tenancy.text.json import json_response

PATH_PREFIX = "/namespace."


class Code(NamedTuple):
    name: str
    http_status: int


_EXHAUSTED = ("resource_exhausted", 429)
_BY_STATUS = {
    400: ("invalid_argument", 400),
    401: ("unauthenticated", 401),
    403: ("permission_denied", 403),
    404: ("not_found", 404),
    409: ("failed_precondition", 400),
    408: ("deadline_exceeded", 504),
    413: _EXHAUSTED,
    429: _EXHAUSTED,
    500: ("internal", 500),
    503: ("unavailable", 503),
    507: _EXHAUSTED,
}
_BY_CODE = {
    "quota_exceeded": _EXHAUSTED,
    "tenant_expired": ("failed_precondition", 400),
    "changed_meanwhile": ("aborted", 409),
}


def code_for(status: int, code: str) -> Code:
    """For what the REST API would answer with this status and code."""
    return Code(*(_BY_CODE.get(code) or _BY_STATUS.get(status, _BY_STATUS[500])))


def error(code: str, status: int, message: str) -> HttpResponse:
    return json_response({"code": code, "message": message}, status)


def translated(status: int, code: str, detail: str) -> HttpResponse:
    return error(*code_for(status, code), detail)
