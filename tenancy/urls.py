from django.urls import path

from tenancy.api import audit_log, authzen, branding, groups, permissions, questions, tokens, tree

# Under /api/tenants/<tenant>/
tenant_routes = [
    path("check", permissions.Check.as_view()),
    path("check/batch", permissions.CheckBatch.as_view()),
    path("check/filter", questions.CheckFilter.as_view()),
    path("check/who", questions.CheckWho.as_view()),
    path("access/v1/evaluation", authzen.AccessEvaluation.as_view()),
    path("access/v1/evaluations", authzen.AccessEvaluations.as_view()),
    path("grants", permissions.Grants.as_view()),
    path("grants/<grant_id>", permissions.OneGrant.as_view()),
    path("groups", groups.Groups.as_view()),
    path("groups/<group_id>", groups.OneGroup.as_view()),
    path("groups/<group_id>/members", groups.GroupMembers.as_view()),
    path("groups/<group_id>/members/<principal_id>", groups.GroupMember.as_view()),
    path("icon", tree.TenantIcon.as_view()),
    path("children", tree.Children.as_view()),
    path("descendants", tree.Descendants.as_view()),
    path("ancestors", tree.Ancestors.as_view()),
    path("tokens", tokens.BenchTokens.as_view()),
    path("tokens/<token_id>", tokens.BenchToken.as_view()),
    path("audit-events", audit_log.AuditEvents.as_view()),
]

# Under /api/
hub_routes = [
    path("me/tokens", tokens.MyTokens.as_view()),
    path("me/tokens/<token_id>", tokens.MyToken.as_view()),
    path("tokens/verify", tokens.TokenVerification.as_view()),
    path("users/<user_id>/tokens", tokens.DelegatedTokens.as_view()),
    path("audit-events", audit_log.HubAuditEvents.as_view()),
    path("branding", branding.HubBranding.as_view()),
    path("branding/logo", branding.BrandingLogo.as_view()),
    path("workbench-tenancies/kinds", tree.TenantKinds.as_view()),
]

urlpatterns = [
    path("branding/logo", branding.logo_image),
    path(".well-known/authzen-configuration/api/tenants/<name>", authzen.configuration),
]
