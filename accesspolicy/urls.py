from django.urls import path

from accesspolicy import converters, views  # noqa: F401
from accesspolicy.api import accounts, invites, members, tenants, tokens, who_can_join
from accesspolicy.rpc import views as rpc

# Under /api/tenants/<tenant>/
tenant_routes = [
    path("members", members.Members.as_view()),
    path("members/<principal:principal_id>", members.Member.as_view()),
    path("members/<principal_id>/child-memberships", members.ChildMemberships.as_view()),
    path("transfer-ownership", members.OwnershipTransfer.as_view()),
    path("agents", members.Agents.as_view()),
    path("invites", invites.Invites.as_view()),
    path("invites/<invite_id>", invites.OneInvite.as_view()),
    path("access-policy", who_can_join.AccessPolicy.as_view()),
    path("access-policy/verdict", who_can_join.AddressTrial.as_view()),
    path("access-policy/child-tenants", tenants.ChildTenants.as_view()),
    path("join", who_can_join.Join.as_view()),
]

# Under /api/
hub_routes = [
    path("me/principals", accounts.MyPrincipals.as_view()),
    path("tenants", tenants.Tenants.as_view()),
    path("tenants/<tenant>", tenants.OneTenant.as_view()),
    path("me", accounts.Me.as_view()),
    path("users", accounts.Users.as_view()),
    path("partner-tokens", tokens.PartnerTokens.as_view()),
    path("partner-tokens/<token_id>", tokens.PartnerToken.as_view()),
    path("auth-config", accounts.AuthConfig.as_view()),
    path("invites/accept", invites.InviteAcceptance.as_view()),
]

urlpatterns = [
    path("invite/<token>/", views.invite, name="invite"),
    path("join/<slug>/", views.join_bench, name="join"),
    path("setup/<token>/", views.setup, name="setup"),
    path("namespace.<path:name>", rpc.call),
]
