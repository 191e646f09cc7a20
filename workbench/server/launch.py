"""Starts the production server."""

import gc
import importlib
import os
import socket
import sys
from contextlib import ExitStack

from django.conf import settings
from django.db import connections
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels
from granian.server.mp import WorkerProcess

from accesspolicy.signin.signup import setup_link
from tenancy.errors import Conflict, Invalid
from tenancy.models import Tenant
from workbench.admission.cores import core_claimer
from workbench.conf.config import load_config
from workbench.conf.environment import Environment
from workbench.conf.urls import is_loopback
from workbench.operations import metrics
from workbench.server.grpc_process import GrpcProcess, require_grpc_extra

MAX_CONNECTIONS_PER_WORKER = 20_000
DRAIN_SECONDS = 20
# Bounds a request's head, and what is kept of an answer that its client has yet to read.
BUFFER_BYTES = 128 * 1024


def launch(*, host: str, port: int | None, workers: int, defaults: dict[str, str] | None = None) -> None:
    """`defaults` are settings that apply only where the deployment has left them unset."""
    os.environ.update({name: value for name, value in (defaults or {}).items() if not settings.ENVIRONMENT.text(name)})
    if port is not None:
        os.environ["WORKBENCH_PORT"] = str(port)
    # Through the environment, because workers that are spawned rather than forked read their settings anew.
    hub = settings.HUB = load_config(Environment.of_process())
    if hub.local and not is_loopback(host):
        raise Invalid("local_hub", f"Refusing to listen on {host}: set WORKBENCH_BASE_URL to the hub's public address.")
    address = _free_address(host, hub.port, "--port")
    grpc_processes = _grpc_processes(host, workers)
    greeting = _greeting()
    if settings.OPERATIONS.metrics_token:
        metrics.share_between_workers(hub.port)
    if sys.platform == "linux":
        # Granian has no option for it, but forked workers start at once and share most of their memory.
        WorkerProcess._spawn_method = "fork"
    importlib.import_module("workbench.asgi")
    connections.close_all()
    # Keeps the collector from touching, and so copying, the memory that forked workers share.
    gc.freeze()
    server = _Server(
        "workbench.asgi:application",
        address=address,
        port=hub.port,
        interface=Interfaces.ASGI,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(max_buffer_size=BUFFER_BYTES),
        websockets=False,
        workers=workers,
        backpressure=MAX_CONNECTIONS_PER_WORKER,
        respawn_failed_workers=True,
        workers_kill_timeout=DRAIN_SECONDS,
        log_level=LogLevels.error,
    )
    server.on_startup(lambda: print(greeting, file=sys.stderr, flush=True))
    with ExitStack() as at_the_end:
        for process in grpc_processes:
            process.start()
            at_the_end.callback(process.stop)
        server.grpc_processes = grpc_processes
        # Only now, so that no gRPC process takes a worker's core.
        if claim_core := core_claimer(workers):
            os.register_at_fork(after_in_child=claim_core)
        server.serve()


class _Server(Granian):  # type: ignore[misc, valid-type]
    grpc_processes: list[GrpcProcess]

    def shutdown(self, exit_code: int = 0) -> None:
        # Granian's own hook runs only once its workers have drained, and one drain after another would take too long.
        for process in self.grpc_processes:
            process.drain()
        super().shutdown(exit_code)


def _grpc_processes(host: str, workers: int) -> list[GrpcProcess]:
    """One for every two workers, which keeps gRPC at half their capacity or more."""
    if not (port := settings.OPERATIONS.grpc_port):
        return []
    require_grpc_extra()
    if port == settings.HUB.port:
        raise Invalid("same_port", f"The hub itself listens on port {port}. Choose another WORKBENCH_GRPC_PORT.")
    address = _free_address(host, port, "WORKBENCH_GRPC_PORT")
    return [GrpcProcess(address, port, DRAIN_SECONDS) for _ in range(0, workers, 2)]


def _free_address(host: str, port: int, set_by: str) -> str:
    # Granian shares its port with any process that asks, so a second hub would silently get half the requests.
    try:
        family, _, _, _, address = socket.getaddrinfo("127.0.0.1" if host == "localhost" else host, port)[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise Conflict("cannot_listen", f"Cannot listen on {host}:{port}: {reason}. Try another {set_by}.") from None
    return str(address[0])


def _greeting() -> str:
    hub = settings.HUB
    lines = [f"Workbench is serving {hub.base_url}"]
    if port := settings.OPERATIONS.grpc_port:
        lines.append(f"gRPC is on port {port}, without TLS.")
    if Tenant.objects.root() is None:
        lines.append(
            "The hub is empty. The first person to sign up there will own it."
            if hub.local
            else f"The hub is empty. To own it, sign up through this link, and keep it to yourself:\n{setup_link()}"
        )
    if hub.mail_to_terminal:
        lines.append("Mail is printed here.")
    if not hub.worker_in_server:
        lines.append("Webhooks and mail wait for `worker`, since WORKBENCH_WORKER_IN_SERVER is off.")
    return "\n".join(lines)
