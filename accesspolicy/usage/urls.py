from django.urls import path

from accesspolicy.usage.api import plans, policies, usage

# Under /api/tenants/<tenant>/
tenant_routes = [
    path("leases", usage.Leases.as_view()),
    path("leases/<lease_id>", usage.OneLease.as_view()),
    path("leases/<lease_id>/renew", usage.LeaseRenewal.as_view()),
    path("meters/<name>", usage.Meter.as_view()),
    path("usage", usage.Usage.as_view()),
    path("usage/daily", usage.DailyUsage.as_view()),
    path("usage/daily/export", usage.DailyUsageExport.as_view()),
    path("caps", usage.Caps.as_view()),
    path("policies", policies.Policies.as_view()),
    path("policies/usage", policies.UsagePolicy.as_view()),
    path("policies/entitlements", policies.Entitlements.as_view()),
    path("policies/history", policies.PolicyHistory.as_view()),
    path("policies/rollback", policies.PolicyRollback.as_view()),
    path("suspend", policies.Suspension.as_view()),
    path("resume", policies.Resumption.as_view()),
    path("plan", plans.TenantPlan.as_view()),
]

# Under /api/
hub_routes = [
    path("plans", plans.Plans.as_view()),
    path("plans/<name>", plans.OnePlan.as_view()),
    path("plans/<name>/apply", plans.PlanRollout.as_view()),
]
