"""The `.proto` files, and the code that is written from them."""

import subprocess
import sys

from accesspolicy.protos import tenants_pb2
from accesspolicy.rpc.service import METHODS
from tests.support.environment import PROJECT


def test_the_generated_code_is_fresh(tmp_path):
    """If not, run `make protos`."""
    sources = [path.relative_to(PROJECT) for path in PROJECT.glob("accesspolicy/protos/*.proto")]
    compiler = [sys.executable, "-m", "grpc_tools.protoc", "-I.", f"--python_out={tmp_path}", f"--pyi_out={tmp_path}"]
    subprocess.run([*compiler, *sources], cwd=PROJECT, check=True)
    written = {path.relative_to(tmp_path): path.read_text() for path in tmp_path.rglob("*_pb2.*")}
    assert len(written) == 2 * len(sources) > 0
    assert written == {name: (PROJECT / name).read_text() for name in written}


def test_every_described_method_is_served():
    assert METHODS.keys() == set(tenants_pb2.DESCRIPTOR.services_by_name["TenantService"].methods_by_name)
