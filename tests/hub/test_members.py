from functools import partial
from urllib.parse import quote

import pytest
from django.utils import timezone

from accesspolicy.actions.account_deletion import delete_account
from accesspolicy.actions.members import create_agent, remove_member, update_member
from tenancy import directory
from tenancy.audit.filters import SEARCHED_EVENTS
from tenancy.db.bulk import insert_all
from tenancy.models import AuditEvent, Grant, Membership, Token
from tests.support.api import Api, refusal
from tests.support.racing import race
from tests.support.signup import roles

MEMBERS = "tenants/acme/members"


def path(cast, person):
    return f"{MEMBERS}/{person.membership(cast.acme).id}"


def test_a_plain_member_sees_and_searches_only_their_own_address(cast):
    assert {row["name"]: row["email"] for row in cast.cy.api.rows(MEMBERS)} == {
        "Ada": None,
        "Ben": None,
        "Cy": "cy@example.com",
        "Sue": None,
        "Bot": None,
    }
    assert [row["name"] for row in cast.cy.api.rows(f"{MEMBERS}?q=@example")] == ["Cy"]
    assert len(cast.ben.api.rows(f"{MEMBERS}?q=@EXAMPLE")) == 4


def test_filters(cast):
    assert [row["name"] for row in cast.ada.api.rows(f"{MEMBERS}?status=removed")] == ["Rex"]
    assert [row["kind"] for row in cast.ada.api.rows(f"{MEMBERS}?role=member&status=active")] == ["user", "agent"]
    assert cast.ada.api.rows(f"{MEMBERS}?q=%25") == []
    assert cast.ada.api.get(f"{MEMBERS}?role=boss").status_code == 400


def test_an_admin_never_makes_or_touches_an_owner(cast):
    ben = cast.ben.api
    for response in (
        ben.patch(path(cast, cast.cy), {"role": "owner"}),
        ben.patch(path(cast, cast.ben), {"role": "owner"}),
        ben.patch(path(cast, cast.ada), {"role": "member"}),
        ben.patch(path(cast, cast.ada), {"status": "suspended"}),
        ben.delete(path(cast, cast.ada)),
    ):
        assert refusal(response) == (403, "role_above_own")


@pytest.mark.parametrize("change", [{"role": "admin"}, {"status": "suspended"}, {"status": "removed"}])
def test_the_last_owner_stays(cast, change):
    for api in (cast.ada.api, cast.partner):
        assert refusal(api.patch(path(cast, cast.ada), change)) == (409, "last_owner")


@pytest.mark.parametrize("leave", [remove_member, partial(update_member, role="member")])
def test_two_owners_leaving_at_once_leave_one(committed_cast, leave):
    cast = committed_cast
    cast.ada.api.patch(path(cast, cast.ben), {"role": "owner"}, 200)
    accesses = [person.access(cast.acme) for person in (cast.ada, cast.ben)]
    answers = race(*(partial(leave, access, access.principal_id) for access in accesses))
    assert answers.count("last_owner") == 1
    assert cast.acme.memberships.active().filter(role="owner").count() == 1


def test_two_owners_removing_each_other_leave_one(committed_cast):
    cast = committed_cast
    cast.ada.api.patch(path(cast, cast.ben), {"role": "owner"}, 200)
    cast.ada.api.patch(path(cast, cast.cy), {"role": "owner"}, 200)
    ada, ben = cast.ada.access(cast.acme), cast.ben.access(cast.acme)
    answers = race(partial(remove_member, ada, ben.principal_id), partial(remove_member, ben, ada.principal_id))
    assert answers.count("not_found") == 1


def test_transfer_of_ownership(cast):
    transfer = partial(cast.ada.api.post, "tenants/acme/transfer-ownership")
    assert refusal(transfer({"principalId": cast.agent.member.id})) == (400, "agent_cannot_own")
    assert refusal(transfer({"principalId": cast.sue.membership(cast.acme).id})) == (409, "member_inactive")
    transfer({"principalId": cast.cy.membership(cast.acme).id}, 200)
    assert (roles(cast.ada.api), roles(cast.cy.api)) == ({"acme": "admin"}, {"acme": "owner"})


def test_suspension_holds_from_the_next_request_until_it_is_lifted(cast):
    assert cast.cy.browser.get("/t/acme/").status_code == 200
    cast.ben.browser.post(
        f"/t/acme/members/{cast.cy.membership(cast.acme).id}/", {"role": "member", "status": "suspended"}
    )
    assert cast.cy.browser.get("/t/acme/").status_code == cast.cy.api.get("tenants/acme").status_code == 404
    cast.ben.api.patch(path(cast, cast.cy), {"status": "active"}, 200)
    cast.cy.api.get("tenants/acme", 200)


def test_a_removed_member_cannot_be_switched_back_on_and_loses_their_grants(cast):
    grant = {"principalId": cast.cy.membership(cast.acme).id, "effect": "allow", "action": "*", "resource": "*"}
    cast.ada.api.post("tenants/acme/grants", grant, 201)
    cast.cy.api.delete(path(cast, cast.cy), 204)
    assert refusal(cast.ada.api.patch(path(cast, cast.cy), {"status": "active"})) == (409, "member_removed")
    assert not Grant.objects.exists()


@pytest.mark.parametrize(("query", "status"), [("", 401), ("?keepAgentTokens=true", 200)])
def test_removing_a_person_revokes_the_agent_tokens_that_they_saw(cast, query, status):
    agent = cast.ben.session.post("tenants/acme/agents", {"name": "CI", "role": "admin"}, 201)
    cast.ada.api.delete(path(cast, cast.ben) + query, 204)
    assert Api(agent["token"]).get("tenants/acme").status_code == status
    assert Membership.objects.get(id=agent["id"]).status == "active"
    cast.bot.get("tenants/acme", 200)


def test_only_the_parents_members_are_added_directly_and_never_the_roots(cast):
    team = cast.ada.api.post("tenants", {"name": "Team", "parentId": "acme"}, 201)["slug"]
    cast.ada.api.post(f"tenants/{team}/members", {"userId": cast.cy.id, "role": "admin"}, 201)
    cast.nia.join(cast.root)
    for bench, person in [(team, cast.sue), (team, cast.gus), ("acme", cast.nia)]:
        assert refusal(cast.ada.api.post(f"tenants/{bench}/members", {"userId": person.id})) == (403, "invite_required")


def test_an_owner_removes_someone_from_the_benches_below_and_takes_over(cast):
    cast.ada.api.patch("tenants/acme/access-policy", {"tenancyCreation": "owners-admins"}, 200)
    cast.ben.api.post("tenants", {"name": "Side", "parentId": "acme"}, 201)
    cast.ben.join(cast.globex)
    ben = path(cast, cast.ben)
    assert [row["tenantSlug"] for row in cast.ada.api.rows(f"{ben}/child-memberships")] == ["side"]
    assert refusal(cast.partner.delete(f"{ben}?cascade=true")) == (409, "last_owner")
    page = f"/t/acme/members/{cast.ben.membership(cast.acme).id}/remove/"
    assert b"Side" in cast.ada.browser.get(page).content
    cast.ada.browser.post(page, {"cascade": "on"})
    assert roles(cast.ben.api) == {"globex": "member"}
    assert roles(cast.ada.api) == {"acme": "owner", "side": "owner"}


def test_the_audit_log_tells_what_changed_and_when_an_operator_did_it(cast):
    cast.olga.api.patch(path(cast, cast.cy), {"role": "admin"}, 200)
    event = cast.ben.api.rows("tenants/acme/audit-events")[0]
    assert event["actor"] == {
        "kind": "user",
        "id": cast.olga.id,
        "label": cast.olga.email,
        "asOperator": True,
        "via": None,
    }
    assert (event["action"], event["target"]["label"]) == ("member.updated", cast.cy.email)
    assert (event["before"], event["after"]) == ({"role": "member"}, {"role": "admin"})


@pytest.mark.parametrize(
    ("change", "code"), [({"status": "suspended"}, "invite_paused"), ({"role": "member"}, "invite_revoked")]
)
def test_a_demoted_or_suspended_admin_has_no_way_back_through_an_agent(cast, change, code):
    agent = Api(cast.ben.session.post("tenants/acme/agents", {"name": "Spare key", "role": "admin"}, 201)["token"])
    invite = agent.post("tenants/acme/invites", {"role": "admin"}, 201)
    assert refusal(cast.ben.api.delete(path(cast, cast.ben) + "?keepAgentTokens=true")) == (403, "owner_required")
    cast.ada.api.patch(path(cast, cast.ben), change, 200)
    assert agent.get("tenants/acme").status_code == 401
    assert refusal(cast.nia.api.post("invites/accept", {"token": invite["token"]})) == (409, code)


def test_a_demotion_keeps_the_tokens_that_the_new_role_could_have_made(cast):
    agent = Api(cast.ada.session.post("tenants/acme/agents", {"name": "CI", "role": "admin"}, 201)["token"])
    cast.ada.api.post("tenants/acme/transfer-ownership", {"principalId": cast.ben.membership(cast.acme).id}, 200)
    agent.get("tenants/acme", 200)


@pytest.mark.parametrize(("query", "status"), [("", 401), ("?keepAgentTokens=true", 200)])
def test_a_former_operator_loses_the_partner_tokens_that_they_saw(cast, query, status):
    member = cast.nia.join(cast.root, "owner")
    backend = Api(cast.nia.session.post("partner-tokens", {"name": "Mine"}, 201)["token"])
    cast.olga.api.patch(f"tenants/workbench/members/{member.id}{query}", {"role": "admin"}, 200)
    assert backend.get("users").status_code == status


def test_deleting_an_account_revokes_the_agent_tokens_that_it_saw(cast):
    agent = Api(cast.ben.session.post("tenants/acme/agents", {"name": "CI"}, 201)["token"])
    delete_account(cast.ben.actor, signed_in_at=timezone.now())
    assert agent.get("tenants/acme").status_code == 401


def test_writes_that_race_a_removal_or_a_deletion_leave_nothing_and_are_no_server_error(committed_cast):
    cast, ben = committed_cast, committed_cast.ben.session
    for _ in range(5):
        slug = cast.partner.post("tenants", {"name": "Brief"}, 201)["slug"]
        member = cast.partner.post(f"tenants/{slug}/members", {"userId": cast.ben.id, "role": "admin"}, 201)
        agent = cast.partner.post(f"tenants/{slug}/agents", {"name": "CI"}, 201)
        race(
            partial(cast.partner.delete, f"tenants/{slug}/members/{member['id']}", 204),
            partial(ben.post, f"tenants/{slug}/tokens", {"name": "Late", "principalId": agent["id"]}),
        )
        assert not Token.objects.filter(shown_to=cast.ben.user).exists()
        answers = race(
            partial(cast.partner.delete, f"tenants/{slug}"), partial(cast.olga.session.post, f"tenants/{slug}/invites")
        )
        assert {answer.status_code for answer in answers} <= {201, 204, 404, 409}


def test_a_search_of_the_audit_log_says_how_far_it_looked(cast):
    create_agent(cast.ada.access(cast.acme), name="Needle", role="member")
    assert b"Needle" in cast.ada.browser.get("/t/acme/audit/?q=needle").content
    insert_all([AuditEvent(tenant_id=cast.acme.id, action="hay") for _ in range(SEARCHED_EVENTS + 1)])
    latest, everything = (cast.ada.browser.get(f"/t/acme/audit/?q=needle{span}").content for span in ("", "&span=all"))
    assert (b"Needle" in latest, b"The latest 25,000 events" in latest, b"Needle" in everything) == (False, True, True)


@pytest.mark.parametrize("text", ["ADA", "@example", "cy@", "bo", "y", "nobody", "%", "sue"])
def test_a_large_bench_is_searched_with_the_same_answers(cast, monkeypatch, text):
    def answers():
        return [person.api.rows(f"{MEMBERS}?q={quote(text)}") for person in (cast.ada, cast.cy)]

    cast.gus.session.patch("me", {"name": "Ada Bot"}, 200)
    in_order = answers()
    monkeypatch.setattr(directory, "_SAMPLE", 2)
    assert answers() == in_order
