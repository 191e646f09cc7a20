"""The Connect protocol's unary calls, in JSON."""

import gzip
import zlib
from typing import IO, Any, cast

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from accesspolicy.usage.connect.service import METHODS
from tenancy.errors import Invalid, Refusal
from tenancy.gate import identify
from tenancy.rest.authentication import bearer_credential
from tenancy.rest.encoding import MAX_JSON_BYTES, json_response, loads
from tenancy.rest.inputs import validated

_EXHAUSTED = ("resource_exhausted", 429)
_BY_STATUS = {
    400: ("invalid_argument", 400),
    401: ("unauthenticated", 401),
    403: ("permission_denied", 403),
    404: ("not_found", 404),
    409: ("failed_precondition", 400),
    413: _EXHAUSTED,
}
_BY_CODE = {"quota_exceeded": _EXHAUSTED, "tenant_expired": ("failed_precondition", 400)}


def _error(code: str, status: int, message: str, headers: dict[str, str] | None = None) -> HttpResponse:
    response = json_response({"code": code, "message": message}, status)
    for name, value in (headers or {}).items():
        response[name] = value
    return response


def _unsupported(request: HttpRequest, name: str) -> HttpResponse | None:
    if name not in METHODS:
        return _error("unimplemented", 501, f"This hub has the methods {', '.join(METHODS)}.")
    if request.method != "POST":
        return _error("unimplemented", 405, "Use POST.", {"Allow": "POST"})
    if request.content_type != "application/json":
        message = "Binary and gRPC are not supported. Use the Connect protocol with `Content-Type: application/json`."
        return _error("unimplemented", 415, message, {"Accept-Post": "application/json"})
    if request.headers.get("Content-Encoding", "identity") not in ("identity", "gzip"):
        return _error("unimplemented", 501, "Compress with gzip, or not at all.", {"Accept-Encoding": "gzip"})
    return None


def _message(request: HttpRequest) -> Any:
    body = cast(IO[bytes], request)
    try:
        compressed = request.headers.get("Content-Encoding") == "gzip"
        raw = (gzip.GzipFile(fileobj=body, mode="rb") if compressed else body).read(MAX_JSON_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise Invalid("invalid_gzip", "The body is not valid gzip.") from None
    if not raw:
        # A proxy or server that drops a chunked body must not be able to wipe a tenant's limits.
        raise Invalid("empty_body", "The body is empty. An empty message is {}.")
    return loads(raw)


# Only a bearer token counts here, and no browser sends one by itself.
@csrf_exempt
def call(request: HttpRequest, name: str) -> HttpResponse:
    try:
        actor = identify(bearer_credential(request.headers.get("Authorization", "")))
        if unsupported := _unsupported(request, name):
            return unsupported
        method = METHODS[name]
        method.admit(actor)
        return json_response(method.perform(actor, validated(method.request, _message(request))))
    except Refusal as refusal:
        return _error(*_BY_CODE.get(refusal.code, _BY_STATUS[refusal.status]), refusal.detail)
