"""Serves the tenant service in the Connect protocol, through the `connectrpc` library."""

from collections.abc import Callable
from typing import Any

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.server import ConnectWSGIApplication, EndpointSync
from django.http import HttpRequest, HttpResponse
from django.utils.log import log_response
from google.protobuf import json_format
from google.protobuf.message import Message

from accesspolicy.protos.reading import from_binary, from_json
from accesspolicy.rpc.errors import code_for, error
from accesspolicy.rpc.service import METHODS, SERVICE, Method
from tenancy.authz.actors import Actor
from tenancy.errors import Refusal
from tenancy.rest.inputs import require_known_parameters
from tenancy.text.json import MAX_JSON_BYTES, dumps, loads

_BY_PATH = {method.path: method for method in METHODS.values()}


def answer(request: HttpRequest) -> HttpResponse:
    method = _BY_PATH.get(request.path_info)
    if method is None:
        response = error("unimplemented", 501, f"This hub serves only {SERVICE}, with {', '.join(METHODS)}.")
        # Or Django would log it as a fault of the hub's.
        log_response("Unimplemented: %s", request.path, response=response, request=request, level="info")
        return response
    actor = method.caller(request.headers.get("Authorization", ""))
    if (request.content_type or "").startswith("application/grpc"):
        return error("unimplemented", 415, "This port speaks Connect. gRPC is served on WORKBENCH_GRPC_PORT.")
    if request.method == "POST":
        require_known_parameters(request, [])
    return _Call(method, actor).respond(request)


class _Call(ConnectWSGIApplication):
    """One call, by a caller who is already known, so that nothing is decoded for a stranger."""

    path = f"/{SERVICE}"

    def __init__(self, method: Method, actor: Actor) -> None:
        self.failure: Exception | None = None
        info = MethodInfo(
            name=method.name,
            service_name=SERVICE,
            input=method.request,
            output=method.response,
            idempotency_level=IdempotencyLevel.UNKNOWN,
            stream_type=StreamType.UNARY,
        )

        def perform(message: Message, context: object) -> Message:
            try:
                return method.perform(actor, message)
            except Exception as failure:
                # The library would show the caller the exception's own words. The hub's middleware answers instead.
                self.failure = failure
                raise ConnectError(Code.INTERNAL, "") from None

        endpoints = {method.path: EndpointSync.unary(method=info, function=perform)}
        super().__init__(endpoints=endpoints, read_max_bytes=MAX_JSON_BYTES, codecs=_CODECS)

    def respond(self, request: HttpRequest) -> HttpResponse:
        response = HttpResponse(content_type="application/json")

        def start_response(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            response.status_code = int(status[:3])
            for name, value in headers:
                response[name] = value

        response.content = b"".join(self({**request.META, "wsgi.input": request}, start_response))
        if self.failure:
            raise self.failure
        return response


class _Codec:
    def __init__(
        self, name: str, encode: Callable[[Message], bytes], decode: Callable[[type[Message], bytes], Message]
    ) -> None:
        self._name, self._encode, self._decode = name, encode, decode

    def name(self) -> str:
        return self._name

    def encode(self, message: Message) -> bytes:
        return self._encode(message)

    def decode(self, data: bytes | bytearray, message_class: type[Message]) -> Message:
        try:
            return self._decode(message_class, bytes(data))
        except Refusal as refusal:
            raise ConnectError(Code(code_for(refusal.status, refusal.code).name), refusal.detail) from None


_CODECS = [
    _Codec("proto", lambda message: message.SerializeToString(), from_binary),
    _Codec(
        "json",
        lambda message: dumps(json_format.MessageToDict(message, always_print_fields_with_no_presence=True)),
        lambda kind, raw: from_json(kind, loads(raw)),
    ),
]
