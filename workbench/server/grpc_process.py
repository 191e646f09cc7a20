"""Keeps the gRPC server running in a process beside the workers. Granian cannot send the trailers that gRPC needs."""

import logging
import multiprocessing
import sys
import threading
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any

from tenancy.errors import Conflict, Invalid

logger = logging.getLogger(__name__)

RESTART_SECONDS = 1
# Beyond the drain, for the process to exit by itself.
EXIT_SECONDS = 2


def require_grpc_extra() -> None:
    if not all(map(find_spec, ("grpc", "grpc_health", "grpc_reflection"))):
        raise Invalid(
            "missing_extra",
            'WORKBENCH_GRPC_PORT needs more packages. Install Workbench with its `grpc` extra: pip install ".[grpc]".',
        )


class GrpcProcess:
    def __init__(self, address: str, port: int, drain_seconds: int) -> None:
        self.target = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
        self.drain_seconds = drain_seconds
        self.stopping = threading.Event()
        self.lock = threading.Lock()

    def start(self) -> None:
        """Returns once it listens."""
        self.process, listening = self._spawn()
        try:
            with listening:
                listening.recv()
        except EOFError:
            raise Conflict("cannot_listen", f"The gRPC server could not start on {self.target}.") from None
        threading.Thread(target=self._restart_when_it_ends, name="grpc-supervisor", daemon=True).start()

    def drain(self) -> None:
        """It takes no more calls, and finishes those that it has."""
        with self.lock:
            self.stopping.set()
            self.process.terminate()

    def stop(self) -> None:
        self.drain()
        self.process.join(self.drain_seconds + EXIT_SECONDS)
        self.process.kill()

    def _spawn(self) -> tuple[BaseProcess, Connection]:
        # Forking is safe, since this process never imports grpcio and so has none of its threads.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        listening, announcer = context.Pipe(duplex=False)
        process = context.Process(target=_run, args=(self.target, self.drain_seconds, announcer), name="grpc")
        with announcer:
            process.start()
        return process, listening

    def _restart_when_it_ends(self) -> None:
        while wait([self.process.sentinel]) and not self.stopping.wait(RESTART_SECONDS):
            with self.lock:
                if self.stopping.is_set():
                    return
                logger.error("The gRPC process ended with status %s. Starting another.", self.process.exitcode)
                self.process, self._listening = self._spawn()


def _run(target: str, drain_seconds: int, announcer: Connection) -> None:
    # A process that was spawned rather than forked has yet to set Django up.
    import_module("workbench.asgi")
    from workbench.server.grpc_server import run

    run(target, drain_seconds, on_listening=lambda: announcer.send(True))
