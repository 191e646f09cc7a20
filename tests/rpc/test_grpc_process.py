"""`serve` starts the gRPC process, keeps it running, and stops it."""

import contextlib
import sys
from threading import Event

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from accesspolicy.protos.tenants_pb2 import CreateTenantRequest, TenantResponse
from accesspolicy.rpc.service import METHODS
from tests.support.environment import PROJECT, free_port
from tests.support.rpc import Refused, over_grpcio, transports
from tests.support.server import eventually


@pytest.fixture
def hub(committed_cast, twin):
    twin.grpc_port = free_port()
    twin.settings["WORKBENCH_GRPC_PORT"] = str(twin.grpc_port)
    twin.target, twin.partner = f"127.0.0.1:{twin.grpc_port}", committed_cast.partner_token.secret
    return twin


def listener(hub):
    return next(listeners(hub), None)


def listeners(hub):
    for child in psutil.Process(hub.process.pid).children():
        with contextlib.suppress(psutil.Error):
            if any(item.laddr.port == hub.grpc_port and item.status == "LISTEN" for item in child.net_connections()):
                yield child


def test_a_call_under_way_finishes_as_the_server_stops(hub):
    process, may_send = listener(hub.start("serve", "--workers", "1")), Event()

    def late_message():
        may_send.wait(60)
        yield CreateTenantRequest(visible_name="Last").SerializeToString()

    with grpc.insecure_channel(hub.target, [("grpc.enable_http_proxy", 0)]) as channel:
        metadata = [("authorization", f"Bearer {hub.partner}")]
        call = channel.stream_unary(METHODS["CreateTenant"].path).future(late_message(), metadata=metadata)
        # On the same connection, so the call above has arrived once this is answered.
        health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        hub.process.terminate()
        eventually(lambda: listener(hub) is None)
        may_send.set()
        assert TenantResponse.FromString(call.result(60)).tenant.visible_name == "Last"
    assert (hub.process.wait(60), process.is_running(), "Traceback" in hub.log) == (0, False, False)


def test_a_process_that_dies_is_replaced(hub):
    first = listener(hub.start("serve", "--workers", "1"))
    first.kill()
    eventually(lambda: listener(hub) not in (None, first))
    assert len(over_grpcio(hub.target)("ListTenants", {}, hub.partner)["tenants"]) == 2


def test_more_workers_bring_more_processes_and_all_stop(hub):
    processes = list(listeners(hub.start("serve", "--workers", "3")))
    hub.stop()
    assert [process.is_running() for process in processes] == [False, False]


def test_a_second_hub_cannot_share_the_port(hub):
    hub.start("serve", "--workers", "1")
    assert "Try another WORKBENCH_GRPC_PORT" in hub.attempt("serve", "--port", str(free_port())).stderr


def test_a_tokens_rate_limit_holds(hub):
    hub.start("serve", "--workers", "1", WORKBENCH_TOKEN_RATE_LIMIT="3/hour")
    clients = transports(hub.url, hub.target)
    for name in ("connect-json", "connect-binary", "grpcio"):
        clients[name]("ListTenants", {}, hub.partner)
    for name in ("connect-json", "grpcio"):
        with pytest.raises(Refused, match="resource_exhausted"):
            clients[name]("ListTenants", {}, hub.partner)


def test_without_the_extra_it_says_what_to_install(hub):
    without = f"import sys; sys.path[:0] = [{str(PROJECT)!r}]; sys.modules['grpc'] = None"
    hub.program = [sys.executable, "-c", f"{without}; from workbench.cli import main; main()"]
    assert "its `grpc` extra" in hub.attempt("serve").stderr


def test_a_command_loads_no_protocol_library(hub):
    imported = hub.attempt("check", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "accesspolicy.rpc.views" in imported
    assert [name for name in ("google.protobuf", "connectrpc", "grpc._") if name in imported] == []
