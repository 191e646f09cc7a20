from tenancy.models import Group, Membership
from tests.permissions import ADMINS, MEMBERS, Route
from tests.support.groups import make_group, put_in


def furnish(cast):
    support = make_group(cast.acme, "Support", members=[cast.cy])
    billing = make_group(cast.root, "Billing", "allow manage invoice:*", inherit=True)
    put_in(billing, cast.cy.membership(cast.acme))
    return {"group_id": support.id, "principal_id": cast.agent.member.id}


def plant(cast, marker):
    """In Globex's own group, in its share of the group that Acme inherits too, and in one that the root keeps."""
    agent = Membership.objects.create(tenant=cast.globex, agent_name=f"Billing {marker}", role="member")
    make_group(cast.root, marker)
    for group in make_group(cast.globex, marker, f"allow {marker} {marker}"), Group.objects.get(name="Billing"):
        put_in(group, agent)
        put_in(group, cast.gus.membership(cast.globex))


T = "tenants/<tenant>"

API = {
    f"GET {T}/groups": Route(MEMBERS),
    f"POST {T}/groups": Route(ADMINS, {"name": "New"}),
    f"GET {T}/groups/<group_id>": Route(MEMBERS),
    f"PATCH {T}/groups/<group_id>": Route(ADMINS, {"name": "New"}),
    f"DELETE {T}/groups/<group_id>": Route(ADMINS),
    f"GET {T}/groups/<group_id>/members": Route(MEMBERS),
    f"PUT {T}/groups/<group_id>/members/<principal_id>": Route(ADMINS),
    f"DELETE {T}/groups/<group_id>/members/<principal_id>": Route(ADMINS),
}
PAGES = {}
