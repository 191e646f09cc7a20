"""Serves the tenant service over gRPC, with reflection and the standard health service."""

import asyncio
import logging
import multiprocessing
import signal
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit

import grpc
from django.http import HttpRequest
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from accesspolicy.protos.reading import from_binary
from accesspolicy.rpc.errors import code_for
from accesspolicy.rpc.service import METHODS, SERVICE, Method
from tenancy.text.json import MAX_JSON_BYTES
from workbench.admission.calls import Call
from workbench.admission.cores import use_any_core
from workbench.admission.entry import Admission, tidily
from workbench.admission.memory import note_garbage
from workbench.http.admission import describe
from workbench.http.error_pages import refusal_for
from workbench.http.health import ready
from workbench.server.token_use import saving_token_uses

logger = logging.getLogger(__name__)

READINESS_SECONDS = 5
_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_JSON_BYTES),
    ("grpc.max_concurrent_streams", 128),
    # This hub's gRPC processes share the port. `launch` has checked that nothing else holds it.
    ("grpc.so_reuseport", 1),
]


def run(target: str, drain_seconds: int, *, on_listening: Callable[[], None]) -> None:
    use_any_core()
    asyncio.run(_serve(target, drain_seconds, on_listening))


async def _serve(target: str, drain_seconds: int, on_listening: Callable[[], None]) -> None:
    stopping = _when_to_stop()
    admission, checks = Admission(), health.aio.HealthServicer()
    handlers: dict[str, Any] = {
        name: grpc.unary_unary_rpc_method_handler(partial(_answer, admission, method))
        for name, method in METHODS.items()
    }
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler(SERVICE, handlers)], options=_OPTIONS)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    server.add_insecure_port(target)
    await _report_readiness(checks)
    await server.start()
    on_listening()
    async with saving_token_uses():
        while not (await asyncio.wait([stopping], timeout=READINESS_SECONDS))[0]:
            await _report_readiness(checks)
        await checks.enter_graceful_shutdown()
        await server.stop(drain_seconds)


def _when_to_stop() -> asyncio.Task[Any]:
    """On a signal, or once the server that started this process is gone."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    # A hang-up tells the server to replace its workers, and is not meant for this process.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    if parent := multiprocessing.parent_process():

        def orphaned() -> None:
            loop.remove_reader(parent.sentinel)
            stop.set()

        loop.add_reader(parent.sentinel, orphaned)
    return asyncio.create_task(stop.wait())


async def _report_readiness(checks: Any) -> None:
    """Health says what `/readyz` says."""
    answer = await asyncio.to_thread(tidily, partial(ready, HttpRequest()))
    states = health_pb2.HealthCheckResponse
    for service in (health.OVERALL_HEALTH, SERVICE):
        await checks.set(service, states.SERVING if answer.status_code == 200 else states.NOT_SERVING)


async def _answer(admission: Admission, method: Method, raw: bytes, context: Any) -> bytes:
    call = _call_to(method, context)

    def work() -> bytes:
        note_garbage(received=len(raw), sent=0)
        actor = method.caller(call.authorization or "")
        return method.perform(actor, from_binary(method.request, raw)).SerializeToString()

    trailers = [("x-request-id", call.request_id)]
    try:
        answer = await admission.serve(call, work)
    except Exception as error:
        refusal = refusal_for(error)
        if refusal.status >= 500:
            call.tag_logs()
            logger.exception("%s failed", method.path)
        if seconds := refusal.facts.get("retryAfter"):
            trailers.append(("retry-after", str(seconds)))
        code = grpc.StatusCode[code_for(refusal.status, refusal.code).name.upper()]
        await context.abort(code, refusal.detail, tuple(trailers))
    context.set_trailing_metadata(trailers)
    return answer


def _call_to(method: Method, context: Any) -> Call:
    """Metadata is HTTP/2's headers, so it is read as those of any request are."""
    headers = {
        f"HTTP_{name.upper().replace('-', '_')}": value
        for name, value in context.invocation_metadata()
        if name in ("authorization", "x-forwarded-for", "x-request-id")
    }
    # grpcio writes a peer as ipv4:192.0.2.1:5000 or ipv6:%5B::1%5D:5000.
    address = urlsplit("//" + unquote(context.peer().partition(":")[2])).hostname or ""
    call = describe({"REQUEST_METHOD": "POST", "PATH_INFO": method.path, "REMOTE_ADDR": address, **headers})
    call.route = method.path
    return call
