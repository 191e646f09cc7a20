from accesspolicy.actions.external_accounts import Particulars, update_customer
from accesspolicy.usage.actions.leases import acquire_lease
from accesspolicy.usage.actions.meters import count_use
from accesspolicy.usage.actions.plans import apply_plan, create_plan
from accesspolicy.usage.actions.policies import patch_policies
from accesspolicy.usage.engine.limits import Machine
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.gate import enter
from tests.permissions import EVERYONE, MEMBERS, OPERATORS, Route

MACHINE = Machine("linux/amd64", 2, 4096)


def furnish(cast):
    acme = enter(COMMAND_LINE, "acme")
    create_plan(COMMAND_LINE, name="starter")
    apply_plan(acme, "starter")
    patch_policies(acme, usage={"concurrencyLimits": {"maxCpu": 64}})
    return {"name": "starter", "number": 2, "lease_id": acquire_lease(acme, MACHINE).id}


def plant(cast, marker):
    globex = enter(COMMAND_LINE, "globex")
    create_plan(COMMAND_LINE, name=marker)
    apply_plan(globex, marker)
    patch_policies(globex, entitlements={"features": [marker], "meters": {marker: 1}})
    update_customer(globex, Particulars(external_id=marker, labels=[{"name": marker, "value": marker}]))
    acquire_lease(globex, MACHINE, key=marker)
    count_use(globex, marker, 1, key=marker)


T = "tenants/<tenant>"
READERS = MEMBERS | {"tenant token"}

API = {
    f"GET {T}/policies": Route(READERS),
    f"PUT {T}/policies": Route(OPERATORS, {"policies": []}),
    f"PATCH {T}/policies/usage": Route(OPERATORS, {"usageLimits": {"builds": 1}}),
    f"PATCH {T}/policies/entitlements": Route(OPERATORS, {"seats": 1}),
    f"GET {T}/policies/history": Route(READERS),
    f"POST {T}/policies/rollback": Route(OPERATORS, {"toRevision": 1}),
    f"POST {T}/suspend": Route(OPERATORS),
    f"POST {T}/resume": Route(OPERATORS),
    f"POST {T}/plan": Route(OPERATORS, {"name": "<name>"}),
    f"GET {T}/plan": Route(READERS),
    f"GET {T}/usage": Route(READERS),
    f"GET {T}/usage/daily": Route(READERS),
    f"GET {T}/usage/daily/export": Route(READERS),
    f"GET {T}/caps": Route(READERS),
    f"POST {T}/leases": Route(OPERATORS, {"platform": "linux/amd64", "cpu": 1, "memoryMb": 1}),
    f"POST {T}/leases/<lease_id>/renew": Route(OPERATORS),
    f"DELETE {T}/leases/<lease_id>": Route(OPERATORS),
    f"POST {T}/meters/<name>": Route(OPERATORS, {"amount": 1}),
    "GET plans": Route(OPERATORS),
    "POST plans": Route(OPERATORS, {"name": "new", "policies": []}),
    "GET plans/<name>": Route(OPERATORS),
    "PATCH plans/<name>": Route(OPERATORS, {"trialDays": 3}),
    "POST plans/<name>/apply": Route(OPERATORS),
    "DELETE plans/<name>": Route(OPERATORS),
}

B = "t/<tenant>/usage/"

PAGES = {
    # No session counts here. `tests/rpc/test_methods.py` tries each kind of token.
    "namespace.<path:name>": Route(
        params={"name": "cloud.iam.v1beta.TenantService/ListTenants"}, statuses=dict.fromkeys(EVERYONE, 401)
    ),
    **{B + page: Route(MEMBERS) for page in ["", "history/", "months/", "months/export/"]},
    B + "account/": Route(OPERATORS),
    **{B + page: Route(OPERATORS) for page in ["limits/", "plan/", "suspend/", "resume/", "history/<int:number>/"]},
    **{f"admin/plans/{page}": Route(OPERATORS) for page in ["", "new/", "<name>/edit/", "<name>/delete/"]},
}
