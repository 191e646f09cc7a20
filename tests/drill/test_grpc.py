"""gRPC through nginx, with TLS, beside Connect on the same port."""

import pytest

from accesspolicy.rpc.service import METHODS
from tests.support.rpc import Refused, over_grpcurl
from tests.support.server import eventually
from tests.support.usage import usage_entry

pytestmark = pytest.mark.drill


def test_grpc_passes_through_nginx_and_outlives_a_node(fleet):
    fleet.start(fleet.postgres().url()).populate(instances=5)
    call = over_grpcurl(f"127.0.0.1:{fleet.port}", "-cacert", fleet.directory / "fullchain.pem")
    token = call("IssueTenantToken", {"tenantId": "acme"}, fleet.partner_token)["bearerToken"]

    def update(entry, revision):
        call("UpdatePolicies", {"tenantId": "acme", "policies": [entry], "revision": revision}, fleet.partner_token)

    def restart(node):
        """Until nginx sends it calls again."""
        before = node.start("serve", "--workers", "1").log.count("ListTenants")
        eventually(lambda: call("ListTenants", {}, fleet.partner_token) and node.log.count("ListTenants") > before)

    for revision, node in enumerate(fleet.nodes, 2):
        node.stop()
        entry = usage_entry({"usage_limits": {"builds": revision}})
        update(entry, revision)
        assert call("DescribePolicies", {}, token) == {"policies": [entry], "revision": str(revision + 1)}
        restart(node)

    with pytest.raises(Refused, match="failed_precondition"):
        update(entry, 2)
    with pytest.raises(Refused, match="resource_exhausted"):
        update({"policy": "example.v1.Note", "value": "x" * 2**21}, 0)
    assert fleet.client(token).post(METHODS["DescribePolicies"].path, json={}).json()["policies"] == [entry]
