"""Clients of the tenant service, one for each transport. Each takes and returns JSON's dicts."""

import json
import shutil
import subprocess

import grpc
from connectrpc.client import ConnectClientSync
from connectrpc.compat import google_protobuf_binary_codec, google_protobuf_json_codec
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from google.protobuf.json_format import MessageToDict, ParseDict
from pydantic.alias_generators import to_snake

from accesspolicy.rpc.service import METHODS, SERVICE
from tests.support.environment import skip_or_fail


class Refused(Exception):
    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code, self.message = code, message


def over_connect(url, codec):
    def call(name, body, token):
        method = METHODS[name]
        info = MethodInfo(
            name=name,
            service_name=SERVICE,
            input=method.request,
            output=method.response,
            idempotency_level=IdempotencyLevel.UNKNOWN,
            stream_type=StreamType.UNARY,
        )
        request, headers = ParseDict(body, method.request()), {"Authorization": f"Bearer {token}"}
        try:
            with ConnectClientSync(url, codec=codec) as client:
                return MessageToDict(client.execute_unary(request=request, method=info, headers=headers))
        except ConnectError as error:
            raise Refused(error.code.value, error.message) from None

    return call


def raw_grpc(target, path, raw, token, **options):
    with grpc.insecure_channel(target, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            return channel.unary_unary(path)(
                raw, timeout=60, metadata=[("authorization", f"Bearer {token}")], **options
            )
        except grpc.RpcError as error:
            raise Refused(error.code().name.lower(), error.details()) from None


def over_grpcio(target):
    def call(name, body, token):
        method = METHODS[name]
        raw = ParseDict(body, method.request()).SerializeToString()
        return MessageToDict(method.response.FromString(raw_grpc(target, method.path, raw, token)))

    return call


def grpcurl(*arguments, sent=""):
    program = shutil.which("grpcurl") or skip_or_fail("needs grpcurl")
    return subprocess.run([program, *map(str, arguments)], input=sent, capture_output=True, text=True, timeout=60)


def over_grpcurl(target, *options):
    """It knows the messages only through reflection."""

    def call(name, body, token):
        header = f"authorization: Bearer {token}"
        done = grpcurl(*options, "-H", header, "-d", "@", target, f"{SERVICE}/{name}", sent=json.dumps(body))
        if done.returncode == 0:
            return json.loads(done.stdout)
        facts = dict(line.strip().split(": ", 1) for line in done.stderr.splitlines() if ": " in line)
        assert "Code" in facts, done.stderr
        raise Refused(to_snake(facts["Code"]), facts["Message"])

    return call


def transports(url, target):
    return {
        "connect-json": over_connect(url, google_protobuf_json_codec()),
        "connect-binary": over_connect(url, google_protobuf_binary_codec()),
        "grpcio": over_grpcio(target),
        "grpcurl": over_grpcurl(target, "-plaintext"),
    }
