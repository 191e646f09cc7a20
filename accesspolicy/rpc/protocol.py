"""The Connect protocol's unary calls, in JSON."""

import gzip
import zlib
from typing import IO, Any, cast

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt

from accesspolicy.rpc.errors import error, translated
from accesspolicy.rpc.service import METHODS
from tenancy.authz.gate import identify
from tenancy.errors import Invalid, Refusal
from tenancy.rest.authentication import bearer_credential
from tenancy.rest.inputs import validated
from tenancy.text.json import MAX_JSON_BYTES, json_response, loads


def _unsupported(request: HttpRequest, name: str) -> HttpResponse | None:
    if name not in METHODS:
        return error("unimplemented", 501, f"This hub has the methods {', '.join(METHODS)}.")
    if request.method != "POST":
        return error("unimplemented", 405, "Use POST.", {"Allow": "POST"})
    if request.content_type != "application/json":
        message = "Binary and gRPC are not supported. Use the Connect protocol with `Content-Type: application/json`."
        return error("unimplemented", 415, message, {"Accept-Post": "application/json"})
    if request.headers.get("Content-Encoding", "identity") not in ("identity", "gzip"):
        return error("unimplemented", 501, "Compress with gzip, or not at all.", {"Accept-Encoding": "gzip"})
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
        return translated(refusal.status, refusal.code, refusal.detail)
