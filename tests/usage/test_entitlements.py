"""Seats, child benches and features."""

from accesspolicy.actions.members import remove_member
from accesspolicy.actions.restructuring import delete_bench
from tenancy.models import Kind, Membership, Tenant
from tests.support.api import refusal
from tests.support.usage import at, child, entitle, used

FULL = (409, "quota_exceeded")


def test_seats_are_distinct_active_people_in_the_subtree(cast):
    team = child("team", "acme")
    entitle("acme", seats=3)
    cast.cy.join(team)
    cast.ada.session.post("tenants/acme/agents", {"name": "Another", "role": "member"}, 201)
    assert used("team", "seats") == 3
    problem = cast.partner.post("tenants/team/members", {"userId": cast.nia.id, "role": "member"}, 409)
    assert [problem[key] for key in ("limit", "max", "used", "requested")] == ["seats", 3, 3, 1]
    assert problem["tenantId"] == cast.acme.id


def test_every_way_of_joining_needs_a_seat(cast, configure):
    configure(signup_open=True)
    entitle("acme", seats=3)
    cast.ada.api.patch("tenants/acme/access-policy", {"selfSignup": "open"}, 200)
    token = cast.ada.api.post("tenants/acme/invites", {}, 201)["url"].split("/")[-2]
    sue = cast.sue.membership(cast.acme).id
    assert refusal(cast.nia.api.post("tenants/acme/join")) == FULL
    assert refusal(cast.nia.api.post("invites/accept", {"token": token})) == FULL
    assert refusal(cast.ada.api.patch(f"tenants/acme/members/{sue}", {"status": "active"})) == FULL
    assert refusal(cast.olga.api.post("tenants", {"name": "Hers", "parentId": "acme"})) == FULL
    remove_member(at("acme"), cast.cy.membership(cast.acme).id)
    assert cast.nia.api.post("invites/accept", {"token": token}).status_code < 300


def test_a_guest_takes_a_seat_and_someone_removed_does_not(cast):
    room = Tenant.objects.create(name="Room", slug="room", parent=cast.acme, kind=Kind.WORKBENCH)
    for person in (cast.nia, cast.rex, cast.sue, cast.cy):
        Membership.objects.create(tenant=room, user=person.user, role="member")
    entitle("acme", seats=10)
    assert used("acme", "seats") == 4


def test_removing_someone_needs_no_seat_and_no_unexpired_bench(cast, command):
    cast.cy.join(child("team", "acme"), "owner")
    entitle("team", seats=1)
    command("policy", "expire", "acme", "--days", "0")
    remove_member(cast.ada.access(cast.acme), cast.cy.membership(cast.acme).id, cascade=True)
    assert used("team", "seats") == 1
    assert cast.ada.api.get("tenants/team").status_code == 200


def test_child_tenants_count_the_whole_subtree(cast):
    entitle("acme", childTenants=2)
    child("team", "acme")
    child("squad", "team")
    assert refusal(cast.partner.post("tenants", {"name": "More", "parentId": "squad"})) == FULL
    delete_bench(at("squad"))
    cast.ada.api.post("tenants", {"name": "More", "parentId": "acme"}, 201)
    entitle("globex", childTenants=0)
    assert refusal(cast.gus.api.post("tenants", {"name": "More", "parentId": "globex"})) == FULL


def test_a_feature_is_on_when_every_list_on_the_chain_has_it(cast):
    def features(bench):
        return cast.partner.get(f"tenants/{bench}/usage", 200)["features"]

    child("team", "acme")
    assert features("team") == []
    entitle("acme", features=["sso", "audit"])
    assert (features("team"), features("globex")) == (["audit", "sso"], [])
    entitle("team", features=["sso", "export"])
    assert features("team") == ["sso"]
    entitle("workbench", features=[])
    assert features("team") == []
