from tenancy.models import Group, Membership
from tests.permissions import ADMINS, EVERYONE, MEMBERS, OWNERS, Route
from tests.support.groups import make_group, put_in


def furnish(cast):
    support = make_group(cast.acme, "Support", members=[cast.cy])
    billing = make_group(cast.root, "Billing", "allow manage invoice:*", inherit=True)
    put_in(billing, cast.cy.membership(cast.acme))
    grant = make_group(cast.acme, "Auditors", "allow read audit").grants.get()
    return {
        "group_id": support.id,
        "auditors": grant.group_id,
        "grant_id": grant.id,
        "principal_id": cast.agent.member.id,
    }


def plant(cast, marker):
    """In Globex's own group, in its share of the group that Acme inherits too, and in one that the root keeps."""
    agent = Membership.objects.create(tenant=cast.globex, agent_name=f"Billing {marker}", role="member")
    make_group(cast.root, marker)
    for group in make_group(cast.globex, marker, f"allow {marker} {marker}"), Group.objects.get(name="Billing"):
        put_in(group, agent)
        put_in(group, cast.gus.membership(cast.globex))


T = "tenants/<tenant>"

EVALUATION = {
    "subject": {"type": "principal", "id": "<principal_id>"},
    "action": {"name": "read"},
    "resource": {"type": "invoice", "id": "1"},
}

API = {
    f"POST {T}/access/v1/evaluation": Route(ADMINS | {"agent"}, EVALUATION),
    f"POST {T}/access/v1/evaluations": Route(ADMINS | {"agent"}, {"evaluations": [EVALUATION]}),
    "POST tokens/verify": Route({"partner"}, {"token": "unknown"}),
    f"POST {T}/check/filter": Route(MEMBERS, {"action": "read", "prefix": "invoice:"}),
    f"POST {T}/check/who": Route(ADMINS, {"action": "manage", "resource": "invoice:1"}),
    f"GET {T}/groups": Route(MEMBERS),
    f"POST {T}/groups": Route(ADMINS, {"name": "New"}),
    f"GET {T}/groups/<group_id>": Route(MEMBERS),
    f"PATCH {T}/groups/<group_id>": Route(ADMINS, {"name": "New"}),
    f"DELETE {T}/groups/<group_id>": Route(ADMINS),
    f"GET {T}/groups/<group_id>/members": Route(MEMBERS),
    f"PUT {T}/groups/<group_id>/members/<principal_id>": Route(ADMINS),
    f"DELETE {T}/groups/<group_id>/members/<principal_id>": Route(ADMINS),
}
G = "t/<tenant>/groups/"
PAGES = {
    ".well-known/authzen-configuration/api/tenants/<name>": Route(EVERYONE, params={"name": "acme"}),
    G: Route(MEMBERS),
    f"{G}new/": Route(ADMINS),
    f"{G}<group_id>/": Route(MEMBERS),
    f"{G}<group_id>/edit/": Route(ADMINS),
    f"{G}<group_id>/delete/": Route(ADMINS),
    f"{G}<group_id>/grants/new/": Route(OWNERS),
    f"{G}<group_id>/grants/<grant_id>/delete/": Route(OWNERS, params={"group_id": "<auditors>"}),
    f"{G}<group_id>/members/<principal_id>/remove/": Route(ADMINS),
}
