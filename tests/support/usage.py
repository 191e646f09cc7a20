"""Short ways to set limits and to use them up."""

import json

from accesspolicy.actions.creation import create_bench
from accesspolicy.usage.actions.policies import patch_policies
from accesspolicy.usage.report import usage_of
from accesspolicy.usage.schema import USAGE_POLICY
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.gate import enter

MACHINE = {"platform": "linux/amd64", "cpu": 2, "memoryMb": 4096}
INSTANCES = "concurrencyLimits.maxInstanceCount"


def at(bench):
    return enter(COMMAND_LINE, bench)


def child(slug, parent=None):
    return create_bench(COMMAND_LINE, name=slug.title(), slug=slug, parent=parent)


def limit(bench, **usage):
    patch_policies(at(bench), usage=usage)


def limit_instances(bench, most):
    limit(bench, concurrencyLimits={"maxInstanceCount": most})


def entitle(bench, **entitlements):
    patch_policies(at(bench), entitlements=entitlements)


def used(bench, path=INSTANCES):
    usage = usage_of(at(bench))
    return ({item["limit"]: item["used"] for item in usage["limits"]} | usage["used"]).get(path, 0)


def usage_entry(value):
    return {"policy": USAGE_POLICY, "value": json.dumps(value, separators=(",", ":"))}


def expiry_entry(moment):
    return {"expirationPolicy": {"expiresAt": moment}}


def lease(cast, bench="acme", status=201, **fields):
    return cast.partner.post(f"tenants/{bench}/leases", MACHINE | fields, status)
