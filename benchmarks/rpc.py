"""Times DescribePolicies and UpdatePolicies on each transport, on PostgreSQL with durable commits and two workers."""

import argparse
import json
import re
import subprocess
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from statistics import median
from typing import NamedTuple

from google.protobuf.json_format import ParseDict

from accesspolicy.protos.tenants_pb2 import DescribePoliciesRequest, DescribePoliciesResponse, UpdatePoliciesRequest
from benchmarks.dataset import create_database
from benchmarks.load import CONNECTIONS, cpu_seconds
from tests.support.environment import free_port
from tests.support.postgres import throwaway_cluster
from tests.support.server import Deployment

SERVICE = "/namespace.cloud.iam.v1beta.TenantService"
USAGE = {"concurrency_limits": {"max_cpu": "16", "max_instance_count": "5"}, "usage_limits": {"builds": 100}}
POLICIES = [
    {"policy": "namespace.cloud.compute.v1beta.UsagePolicy", "value": json.dumps(USAGE)},
    {"expirationPolicy": {"expiresAt": "2090-01-01T00:00:00Z"}},
]
CONTENT_TYPES = {
    "Connect, JSON": "application/json",
    "Connect, binary": "application/proto",
    "gRPC": "application/grpc",
}


class Customer(NamedTuple):
    id: str
    token: str


def encoded(transport, kind, body):
    if transport == "Connect, JSON":
        return json.dumps(body, separators=(",", ":")).encode()
    raw = ParseDict(body, kind()).SerializeToString()
    # gRPC puts a flag and the length before each message.
    return len(raw).to_bytes(5) + raw if transport == "gRPC" else raw


class Hub:
    def __init__(self, stack, cluster):
        self.grpc_port = free_port()
        self.server = Deployment(
            stack.enter_context(tempfile.TemporaryDirectory()),
            DATABASE_URL=create_database(cluster, "rpc"),
            WORKBENCH_GRPC_PORT=str(self.grpc_port),
        )
        self.server.run("setup", "--email", "owner@example.com")
        self.token = self.server.run("token", "create", "--partner", "--name", "Benchmark")
        stack.callback(self.server.stop)
        self.client = self.server.start().client(self.token)
        self.customers = [self.new_customer() for _ in range(CONNECTIONS)]

    def call(self, method, **body):
        return self.client.post(f"{SERVICE}/{method}", json=body).raise_for_status().json()

    def new_customer(self):
        tenant_id = self.call("CreateTenant", policies=POLICIES)["tenant"]["id"]
        return Customer(tenant_id, self.call("IssueTenantToken", tenantId=tenant_id, durationSecs=86400)["bearerToken"])

    def policies_of(self, customer):
        return self.client.get(f"/api/tenants/{customer.id}/policies").raise_for_status().json()

    def start_load(self, transport, method, customer, seconds):
        """One connection, with one call at a time."""
        if method == "UpdatePolicies":
            token = self.token
            body = encoded(transport, UpdatePoliciesRequest, {"tenantId": customer.id, "policies": POLICIES})
        else:
            token, body = customer.token, encoded(transport, DescribePoliciesRequest, {})
        file = self.server.directory / customer.id
        file.write_bytes(body)
        url = f"http://127.0.0.1:{self.grpc_port}" if transport == "gRPC" else self.server.url
        headers = [f"authorization: Bearer {token}", f"content-type: {CONTENT_TYPES[transport]}"]
        options = [f"--header={header}" for header in headers]
        options += ["--header=te: trailers"] if transport == "gRPC" else ["--h1"]
        # h2load cannot send an empty file.
        options += [f"--data={file}"] if body else ["--header=:method: POST"]
        command = ["h2load", f"--duration={seconds}", *options, f"{url}{SERVICE}/{method}"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def measure(self, transport, method, seconds):
        """Calls a second, and the server's CPU time for each, in ms."""
        before, cpu = list(map(self.policies_of, self.customers)), cpu_seconds(self.server.process.pid)
        loads = [self.start_load(transport, method, customer, seconds) for customer in self.customers]
        reports = [load.communicate()[0] for load in loads]
        cpu, total = cpu_seconds(self.server.process.pid) - cpu, 0
        for customer, read, report in zip(self.customers, before, reports, strict=True):
            calls = int(re.search(r"(\d+) succeeded, 0 failed", report)[1])
            # h2load cannot see gRPC's status, so count what the calls did.
            if method == "UpdatePolicies":
                done = int(self.policies_of(customer)["revision"]) - int(read["revision"])
            else:
                received = int(re.search(r"\((\d+)\) data", report)[1])
                done = received / len(encoded(transport, DescribePoliciesResponse, read))
            assert calls <= done + 1, report
            total += calls
        return total / seconds, cpu / max(total, 1) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=2)
    options = parser.parse_args()
    results = defaultdict(list)
    with ExitStack() as stack:
        hub = Hub(stack, stack.enter_context(throwaway_cluster()))
        for _ in range(1 + options.rounds):
            for method in ("DescribePolicies", "UpdatePolicies"):
                for transport in CONTENT_TYPES:
                    results[method, transport].append(hub.measure(transport, method, options.seconds))
    print("| Method | Transport | Calls a second | Rounds | Against JSON | Server CPU, ms each |")
    print("|---" * 6 + "|")
    for (method, transport), (_warm_up, *rounds) in results.items():
        rate, cpu = map(median, zip(*rounds, strict=True))
        of_json = rate / median(rate for rate, _ in results[method, "Connect, JSON"][1:])
        spread = f"{min(rounds)[0]:,.0f} to {max(rounds)[0]:,.0f}"
        print(f"| `{method}` | {transport} | {rate:,.0f} | {spread} | {of_json:.0%} | {cpu:.2f} |")


if __name__ == "__main__":
    main()
