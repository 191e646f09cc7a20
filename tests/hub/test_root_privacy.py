"""The root's plain members are customers, who do not see one another."""

import pytest

from tests.support.api import Api, refusal

ROOT = "tenants/workbench"


@pytest.fixture(autouse=True)
def customers(cast):
    """Olga owns the root and Ben is its admin. Ada, Gus and Nia are customers."""
    cast.ben.join(cast.root, "admin")
    return {name: getattr(cast, name).join(cast.root).id for name in ("ada", "gus", "nia")}


@pytest.fixture
def room(cast, customers):
    """Ada and Nia take part in it."""
    room = f"{ROOT}/workbenches/{cast.olga.api.post(f'{ROOT}/workbenches', {'name': 'Beta'}, 201)['id']}"
    cast.olga.api.post(f"{room}/participants", {"principalId": customers["ada"], "role": "admin"}, 201)
    cast.olga.api.post(f"{room}/participants", {"principalId": customers["nia"]}, 201)
    return room


def seen_by(api, query=""):
    return sorted(row["name"] for row in api.rows(f"{ROOT}/members{query}"))


def test_a_customer_lists_themselves_and_the_staff(cast):
    assert seen_by(cast.ada.api) == ["Ada", "Ben", "Olga"]


def test_an_admin_lists_everyone(cast):
    assert seen_by(cast.ben.api) == ["Ada", "Ben", "Gus", "Nia", "Olga"]


def test_someone_granted_the_management_of_members_lists_everyone(cast, customers):
    grant = {"principalId": customers["ada"], "effect": "allow", "action": "manage", "resource": "members"}
    cast.olga.api.post(f"{ROOT}/grants", grant, 201)
    assert "Gus" in seen_by(cast.ada.api)


@pytest.mark.parametrize("query", ["?q=gus", "?q=gus@example.com", "?status=suspended", "?status=removed"])
def test_no_filter_finds_another_customer(cast, customers, query):
    if "status" in query:
        cast.olga.api.patch(f"{ROOT}/members/{customers['gus']}", {"status": query.partition("=")[2]}, 200)
    assert seen_by(cast.ada.api, query) == []


def test_another_customers_id_names_nothing(cast, customers):
    assert refusal(cast.ada.api.get(f"{ROOT}/members/{customers['gus']}")) == (404, "not_found")
    assert cast.ada.browser.get(f"/t/workbench/members/{customers['gus']}/").status_code in (403, 404)


def test_a_customer_can_message_the_staff_and_no_stranger(cast, customers):
    cast.ada.api.post(f"{ROOT}/dms", {"principalId": cast.ben.membership(cast.root).id}, 201)
    assert refusal(cast.ada.api.post(f"{ROOT}/dms", {"principalId": customers["gus"]})) == (400, "unknown_member")


def test_a_rooms_admin_cannot_add_a_stranger(cast, customers, room):
    answer = cast.ada.api.post(f"{room}/participants", {"principalId": customers["gus"]})
    assert refusal(answer) == (400, "unknown_member")


@pytest.mark.parametrize("page", ["members/", "members/?q=g", "new-dm/"])
def test_no_page_shows_another_customer(cast, page):
    shown = cast.ada.browser.get(f"/t/workbench/{page}").text
    assert ("Olga" in shown, "Gus" in shown) == (True, False)


def test_the_overview_counts_only_those_whom_they_see(cast):
    figures = cast.ada.browser.get("/t/workbench/").context["figures"]
    assert [figure.value for figure in figures if figure.label == "Members"] == [3]


def test_sharing_a_room_makes_people_known_for_as_long_as_it_lasts(cast, customers, room):
    assert seen_by(cast.ada.api) == ["Ada", "Ben", "Nia", "Olga"]
    cast.nia.api.delete(f"{room}/participants/{customers['nia']}", 204)
    assert seen_by(cast.ada.api) == ["Ada", "Ben", "Olga"]


def test_an_agent_and_those_in_its_room_know_of_each_other(cast, room):
    agent = cast.olga.session.post(f"{ROOT}/agents", {"name": "Helper", "role": "member"}, 201)
    cast.olga.api.post(f"{room}/participants", {"principalId": agent["id"]}, 201)
    assert seen_by(Api(agent["token"])) == seen_by(cast.nia.api) == ["Ada", "Ben", "Helper", "Nia", "Olga"]


def test_a_room_that_is_open_to_all_makes_nobody_known(cast):
    cast.olga.api.post(f"{ROOT}/workbenches", {"name": "News", "visibility": "bench"}, 201)
    assert seen_by(cast.ada.api) == ["Ada", "Ben", "Olga"]


def test_a_token_that_opens_no_conversations_learns_nothing_from_them(cast, room):
    token = cast.partner.post(f"users/{cast.ada.id}/tokens", {"name": "Sync"}, 201)["token"]
    assert seen_by(Api(token)) == ["Ada", "Ben", "Olga"]


def test_an_owner_lets_members_see_one_another(cast):
    assert cast.olga.api.patch(f"{ROOT}/access-policy", {"membersSeeOneAnother": True}, 200)["membersSeeOneAnother"]
    assert "Gus" in seen_by(cast.ada.api)
    assert cast.olga.api.rows(f"{ROOT}/audit-events")[0]["after"] == {"membersSeeOneAnother": True}


def test_an_admin_cannot(cast):
    answer = cast.ben.api.patch(f"{ROOT}/access-policy", {"membersSeeOneAnother": True})
    assert refusal(answer) == (403, "owner_required")


def test_only_the_root_has_the_switch(cast):
    answer = cast.ada.api.patch("tenants/acme/access-policy", {"membersSeeOneAnother": False})
    assert refusal(answer) == (400, "root_only")


def test_the_page_switches_it_and_an_admins_save_leaves_it(cast):
    form = {"self_signup": "env", "tenancy_creation": "owners"}
    cast.olga.browser.post("/t/workbench/who-can-join/", {**form, "members_see_one_another": "on"})
    assert cast.ben.browser.post("/t/workbench/who-can-join/", form).status_code == 302
    assert "Gus" in seen_by(cast.ada.api)


def test_the_command_switches_it(cast, command):
    for flag, seen in [("--members-see-one-another", True), ("--no-members-see-one-another", False)]:
        command("access-policy", "set", "workbench", flag)
        assert ("Gus" in seen_by(cast.ada.api)) == seen
