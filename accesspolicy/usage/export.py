"""What this app stores about one bench, for its export."""

from collections.abc import Iterable, Mapping
from typing import Any

from accesspolicy.usage.actions.assignments import plan_of
from accesspolicy.usage.actions.policies import history_of, policies_of
from accesspolicy.usage.billing.daily import daily_report
from accesspolicy.usage.engine import clock
from accesspolicy.usage.engine.counting import settle_due
from accesspolicy.usage.engine.pools import running_under
from accesspolicy.usage.models import ExternalAccount, Lease, Policy
from accesspolicy.usage.presenters import lease_data, policies_data, revision_data, tenant_plan_data
from tenancy.authz.access import Access
from tenancy.db.sizes import in_chunks


def export_sections(access: Access) -> dict[str, Iterable[Mapping[str, Any]]]:
    tenant_id = access.tenant_id
    settle_due(running_under(tenant_id))
    suspended_at = Policy.objects.filter(pk=tenant_id).values_list("suspended_at", flat=True).first()
    leases = Lease.objects.filter(tenant_id=tenant_id, expires__gt=clock.now() - clock.MEMORY)
    return {
        "policies": [{**policies_data(policies_of(access)), "suspendedAt": suspended_at}],
        "policyHistory": (revision_data(access, row) for row in in_chunks(history_of(access), "number")),
        "externalAccount": [
            {"externalAccountId": account.external_id, "labels": account.labels}
            for account in ExternalAccount.objects.filter(pk=tenant_id)
        ],
        "leases": map(lease_data, in_chunks(leases, "started", "pk")),
        "plan": [tenant_plan_data(plan_of(access))],
        "dailyUse": daily_report(access, range(clock.period(clock.now()).stop))["days"],
    }
