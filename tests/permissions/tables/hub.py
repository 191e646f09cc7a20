from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.members import create_agent
from accesspolicy.joining.inviting import create_invite
from accesspolicy.joining.policy import update_policy
from tenancy.actions.grants import create_grant
from tenancy.actions.tenants import update_tenant
from tenancy.actions.tokens import create_user_token
from tenancy.authz.actors import COMMAND_LINE
from tenancy.authz.gate import enter
from tests.permissions import ADMINS, EVERYONE, MEMBERS, OPERATORS, OUTSIDERS, OWNERS, PEOPLE, SIGNED_IN, Route
from tests.support.cast import Person


def furnish(cast):
    acme = cast.ada.access(cast.acme)
    return {
        "tenant": "acme",
        "slug": "acme",
        "principal_id": Person.create("tia").join(cast.acme).id,
        "user_id": cast.nia.id,
        "invite_id": create_invite(acme).invite.id,
        "token": create_invite(cast.olga.access(cast.root)).token,
        "grant_id": create_grant(acme, role="member", effect="allow", action="pet", resource="cat:*").id,
        "agent_id": cast.agent.member.id,
        "token_id": cast.agent.token.token.id,
        "own_token_id": create_user_token(COMMAND_LINE, cast.ada.user, name="Spare").token.id,
        "partner_token_id": cast.partner_token.token.id,
    }


def plant(cast, marker):
    update_tenant(enter(COMMAND_LINE, "globex"), name=f"Globex {marker}")
    globex = cast.gus.access(cast.globex)
    Person.create(marker).join(cast.globex)
    create_agent(globex, name=marker, role="admin")
    create_invite(globex, email=f"{marker}@example.org")
    create_grant(globex, role="member", effect="allow", action=marker, resource=marker)
    create_user_token(COMMAND_LINE, cast.gus.user, name=marker)
    create_bench(cast.gus.actor, name=marker, parent="globex")
    update_policy(globex, self_signup="allowed-domains", allowed_domains=[f"{marker}.example"])


T = "tenants/<tenant>"
ONLY_HER_OWN = {"params": {"token_id": "<own_token_id>"}, "statuses": dict.fromkeys(PEOPLE - {"owner"}, 404)}
CLOSED_TO_OUTSIDERS = dict.fromkeys(OUTSIDERS | {"operator"}, 404)

API = {
    "GET auth-config": Route(EVERYONE),
    "GET schema": Route(EVERYONE),
    "GET docs": Route(EVERYONE),
    "GET me": Route(PEOPLE),
    "PATCH me": Route(PEOPLE, {"name": "New"}),
    # Nobody here has signed in recently.
    "DELETE me": Route(),
    "GET me/principals": Route(SIGNED_IN),
    "GET me/tokens": Route(PEOPLE),
    "POST me/tokens": Route(PEOPLE, {"name": "New"}),
    "DELETE me/tokens/<token_id>": Route({"owner"}, **ONLY_HER_OWN),
    "GET users": Route(OPERATORS),
    "POST users": Route(OPERATORS, {"email": "new@example.com"}),
    "POST users/<user_id>/tokens": Route({"partner"}, {"name": "New"}),
    "GET partner-tokens": Route(OPERATORS),
    "POST partner-tokens": Route({"operator"}, {"name": "New"}),
    "DELETE partner-tokens/<token_id>": Route(OPERATORS, params={"token_id": "<partner_token_id>"}),
    "GET audit-events": Route(OPERATORS),
    "POST invites/accept": Route(PEOPLE, {"token": "<token>"}),
    "POST workbench-tenancies/kinds": Route(SIGNED_IN, {"tenantIds": []}),
    "GET tenants": Route(SIGNED_IN),
    "POST tenants": Route(OWNERS, {"name": "New", "parentId": "acme"}),
    f"POST {T}/access-policy/child-tenants": Route(OWNERS, {"name": "New"}, statuses=dict.fromkeys(OUTSIDERS, 403)),
    f"GET {T}": Route(MEMBERS),
    f"PATCH {T}": Route(ADMINS, {"name": "New"}),
    f"DELETE {T}": Route(OWNERS),
    f"GET {T}/icon": Route(MEMBERS),
    f"PUT {T}/icon": Route(ADMINS, {"monogram": "A", "color": "blue"}),
    f"GET {T}/children": Route(MEMBERS),
    f"GET {T}/descendants": Route(MEMBERS),
    f"GET {T}/ancestors": Route(MEMBERS),
    f"GET {T}/members": Route(MEMBERS),
    f"POST {T}/members": Route(OPERATORS, {"userId": "<user_id>", "role": "member"}),
    f"GET {T}/members/<principal:principal_id>": Route(MEMBERS),
    f"PATCH {T}/members/<principal:principal_id>": Route(ADMINS, {"role": "admin"}),
    f"DELETE {T}/members/<principal:principal_id>": Route(ADMINS),
    f"GET {T}/members/<principal_id>/child-memberships": Route(ADMINS),
    f"POST {T}/transfer-ownership": Route(OWNERS, {"principalId": "<principal_id>"}),
    f"POST {T}/agents": Route(ADMINS, {"name": "New", "role": "member"}),
    f"GET {T}/invites": Route(ADMINS),
    f"POST {T}/invites": Route(ADMINS, {}),
    f"DELETE {T}/invites/<invite_id>": Route(ADMINS),
    f"GET {T}/access-policy": Route(MEMBERS),
    f"PATCH {T}/access-policy": Route(ADMINS, {"selfSignup": "open"}),
    f"GET {T}/access-policy/verdict": Route(MEMBERS, query="email=a@example.com"),
    f"POST {T}/join": Route({"owner", "admin", "member"}, statuses=CLOSED_TO_OUTSIDERS),
    f"GET {T}/tokens": Route(ADMINS),
    f"POST {T}/tokens": Route(ADMINS, {"name": "New", "principalId": "<agent_id>"}),
    f"DELETE {T}/tokens/<token_id>": Route(ADMINS),
    f"GET {T}/audit-events": Route(ADMINS),
    f"POST {T}/audit-events": Route(
        {"partner"}, {"action": "report.opened", "target": {"type": "report", "id": "7", "label": "Q3"}}
    ),
    f"GET {T}/grants": Route(ADMINS),
    f"POST {T}/grants": Route(OWNERS, {"role": "member", "effect": "allow", "action": "a", "resource": "r"}),
    f"DELETE {T}/grants/<grant_id>": Route(OWNERS),
    f"POST {T}/check": Route(MEMBERS, {"action": "read", "resource": "r"}),
    f"POST {T}/check/batch": Route(ADMINS, {"checks": [{"action": "read", "resource": "r", "userId": "<user_id>"}]}),
}

B = "t/<tenant>/"
_SITE = ["", "switcher/", "jsi18n/"]

PAGES = {
    "": Route(EVERYONE),
    "favicon.ico": Route(EVERYONE),
    "invite/<token>/": Route(EVERYONE),
    "join/<slug>/": Route({"owner", "admin", "member"}, statuses=CLOSED_TO_OUTSIDERS),
    "setup/<token>/": Route(statuses=dict.fromkeys(EVERYONE, 404)),
    **{f"account/{page}": Route(PEOPLE) for page in [*_SITE, "profile/", "profile/delete/", "tokens/", "tokens/new/"]},
    "account/tokens/<token_id>/revoke/": Route({"owner"}, **ONLY_HER_OWN),
    # Signup is closed, and with it the landing zone.
    "account/tenants/new/": Route(OPERATORS),
    **{
        f"admin/{page}": Route(OPERATORS)
        for page in [*_SITE, "login/", "audit/", "tenants/", "tenants/new/", "tokens/", "tokens/new/"]
    },
    **{f"admin/accounts/{page}": Route(OPERATORS) for page in ["", "new/", "<user_id>/"]},
    "admin/tokens/<token_id>/revoke/": Route(OPERATORS, params={"token_id": "<partner_token_id>"}),
    **{B + page: Route(MEMBERS) for page in [*_SITE, "settings/", "members/", "who-can-join/", "tenants/"]},
    f"{B}settings/leave/": Route(MEMBERS - OPERATORS),
    **{B + page: Route(ADMINS) for page in ["audit/", "grants/", "explain/", "members/add/"]},
    f"{B}members/<principal:principal_id>/": Route(ADMINS),
    **{f"{B}members/<principal_id>/{page}": Route(ADMINS) for page in ["remove/", "token/"]},
    **{f"{B}invites/{page}": Route(ADMINS) for page in ["", "new/", "<invite_id>/revoke/"]},
    **{f"{B}tokens/{page}": Route(ADMINS) for page in ["", "new-agent/", "<token_id>/revoke/"]},
    **{B + page: Route(OWNERS) for page in ["settings/move/", "settings/delete/", "tenants/new/", "grants/new/"]},
    f"{B}grants/<grant_id>/delete/": Route(OWNERS),
    f"{B}members/<principal_id>/transfer/": Route(OWNERS),
}
