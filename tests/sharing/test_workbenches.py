"""Making, managing, moving and deleting workbenches, and their guests."""

from django.utils import timezone

from accesspolicy.actions.account_deletion import delete_account
from sharing.models import Share
from tenancy.models import Tenant
from tests.support.api import refusal
from tests.support.rooms import text, texts


def participants(cast, path):
    return {row["name"]: (row["kind"], row["role"]) for row in cast.ada.api.rows(f"{path}/participants")}


def test_creation_follows_the_policy_and_is_private_under_the_root(cast):
    assert refusal(cast.ben.api.post("tenants/acme/workbenches", {"name": "A"})) == (403, "tenancy_creation_forbidden")
    cast.ada.api.patch("tenants/acme/access-policy", {"tenancyCreation": "owners-admins"}, 200)
    made = cast.ben.api.post("tenants/acme/workbenches", {"name": "General"}, 201)
    assert (made["visibility"], made["dm"], made["sharedLabel"]) == ("bench", False, None)
    assert made["owner"] == {"id": cast.acme.id, "name": "Acme", "icon": cast.acme.icon}
    assert cast.cy.api.rows("tenants/acme/workbenches") == cast.bot.rows("tenants/acme/workbenches") == [made]
    assert cast.olga.api.post("tenants/workbench/workbenches", {"name": "Staff"}, 201)["visibility"] == "members"
    assert refusal(cast.ada.api.post("tenants/acme/workbenches", {"name": " "})) == (400, "invalid_name")


def test_the_list_pages_in_a_fixed_number_of_queries(cast, django_assert_max_num_queries):
    names = [cast.ada.api.post("tenants/acme/workbenches", {"name": f"Room {n}"}, 201)["name"] for n in range(12)]
    with django_assert_max_num_queries(8):
        first = cast.ada.api.get("tenants/acme/workbenches?limit=10", 200)
    rest = cast.ada.api.rows(f"tenants/acme/workbenches?cursor={first['nextCursor']}")
    assert [row["name"] for row in first["data"] + rest] == names


def test_participants_join_rise_and_leave(cast, launch):
    cy, dee = cast.cy.membership(cast.acme).id, cast.dee.membership(cast.acme).id
    path = f"{launch.own}/participants"
    cast.ada.api.post(path, {"principalId": cy, "role": "admin"}, 201)
    cast.cy.api.post(path, {"principalId": cast.agent.member.id}, 201)
    cast.bot.post(f"{launch.own}/messages", text("Beep"), 201)
    assert participants(cast, launch.own) == {
        "Ada": ("user", "owner"),
        "Dee": ("user", "member"),
        "Gia": ("guest", "member"),
        "Cy": ("user", "admin"),
        "Bot": ("agent", "member"),
    }
    assert refusal(cast.cy.api.post(path, {"principalId": dee, "role": "owner"})) == (403, "role_above_own")
    assert refusal(cast.cy.api.delete(f"{path}/{cast.ada.membership(cast.acme).id}")) == (403, "role_above_own")
    for outsider in (cast.sue.membership(cast.acme), cast.wes.membership(cast.globex)):
        assert refusal(cast.ada.api.post(path, {"principalId": outsider.id})) == (400, "unknown_member")
    cast.dee.api.delete(f"{path}/{dee}", 204)
    cast.dee.api.get(f"{launch.own}/messages", 404)
    cast.ada.api.delete(f"tenants/acme/members/{cast.agent.member.id}", 204)
    assert participants(cast, launch.own).keys() == {"Ada", "Gia", "Cy"}


def test_a_guest_has_one_page_and_nothing_of_the_bench(cast, launch):
    launch.say("Welcome")
    browser = cast.gia.browser
    home = browser.get("/", follow=True)
    assert f'href="/w/{launch.id}/"' in home.text
    assert "1 unread" in home.text
    assert "Welcome" in browser.get(f"/w/{launch.id}/").text
    assert "Welcome" in browser.get(f"/w/{launch.id}/messages/").text
    assert [row["name"] for row in cast.gia.api.rows(f"tenants/{launch.id}/workbenches")] == ["Launch"]
    assert cast.gia.api.rows("tenants") == []
    assert cast.ada.browser.get(f"/w/{launch.id}/")["Location"] == f"/t/acme/workbenches/{launch.id}/"
    assert cast.val.browser.get(f"/w/{launch.id}/")["Location"] == f"/t/globex/workbenches/{launch.id}/"


def test_the_guest_path_and_shares_do_not_affect_each_other(cast, launch):
    cast.val.api.post("invites/accept", {"token": launch.invite()}, 200)
    cast.ada.api.delete(f"{launch.own}/shares/globex", 204)
    cast.val.api.get(f"{launch.guest}/messages", 200)
    cast.val.api.get(f"{launch.shared}/messages", 404)


def test_an_invite_is_no_way_back_for_someone_removed(cast, launch):
    old = launch.invite()
    assert refusal(cast.rex.api.post("invites/accept", {"token": old})) == (403, "member_removed")
    assert refusal(cast.sue.api.post("invites/accept", {"token": old})) == (403, "member_suspended")
    guest = next(row for row in cast.ada.api.rows(f"{launch.own}/participants") if row["kind"] == "guest")
    cast.ada.api.delete(f"{launch.own}/participants/{guest['principalId']}", 204)
    assert refusal(cast.gia.api.post("invites/accept", {"token": old})) == (403, "member_removed")
    cast.gia.api.get(f"{launch.guest}/messages", 404)


def test_an_invite_dies_for_good_with_its_makers_rights(cast, launch):
    token = cast.ben.api.post(f"{launch.own}/invites", {}, 201)["token"]
    assert refusal(cast.ben.api.post(f"{launch.own}/invites", {"role": "owner"})) == (403, "role_above_own")
    for role in ("member", "admin"):
        cast.ada.api.patch(f"tenants/acme/members/{cast.ben.membership(cast.acme).id}", {"role": role}, 200)
        assert refusal(cast.nia.api.post("invites/accept", {"token": token})) == (409, "invite_revoked")


def test_a_move_ends_shares_and_drops_outsiders(cast, launch):
    launch.say("Before")
    token, move = launch.invite(), {"newParentTenantId": "initech"}
    assert refusal(cast.ada.api.post(f"{launch.own}/move", move)) == (403, "owner_required")
    cast.ada.join(cast.initech, "owner")
    assert cast.ada.api.post(f"{launch.own}/move", move, 200)["owner"]["name"] == "Initech"
    moved = launch.through("initech")
    assert participants(cast, moved).keys() == {"Ada"}
    assert texts(cast.ada.api.rows(f"{moved}/messages")) == ["Before"]
    assert not Share.objects.exists()
    assert refusal(cast.nia.api.post("invites/accept", {"token": token})) == (409, "invite_revoked")
    for person, path in [(cast.ada, launch.own), (cast.val, launch.shared), (cast.gia, launch.guest)]:
        person.api.get(f"{path}/messages", 404)


def test_a_move_to_the_root_does_not_open_it_to_strangers(cast):
    room = cast.ada.api.post("tenants/acme/workbenches", {"name": "General"}, 201)["id"]
    moved = cast.olga.api.post(f"tenants/acme/workbenches/{room}/move", {"newParentTenantId": "workbench"}, 200)
    assert moved["visibility"] == "members"


def test_deleting_an_account_or_either_bench_leaves_the_rest_whole(cast, launch):
    cast.val.api.post(f"{launch.shared}/messages", text("From Val"), 201)
    cast.ada.api.post(f"{launch.own}/participants", {"principalId": cast.agent.member.id}, 201)
    delete_account(cast.val.actor, signed_in_at=timezone.now())
    cast.gus.api.delete("tenants/globex", 204)
    assert cast.ada.api.rows(f"{launch.own}/messages")[0]["sender"]["tenantName"] == "Globex"
    cast.ada.api.delete("tenants/acme", 204)
    assert not Tenant.objects.filter(id=launch.id).exists()


def test_changes_are_audited_in_the_owning_bench_and_messages_are_not(cast, launch):
    launch.say("Unlogged")
    cast.ada.api.patch(f"{launch.own}/settings", {"purpose": "Ship it", "pinned": True}, 200)
    cast.ada.api.delete(launch.own, 204)
    actions = {row["action"] for row in cast.ada.api.rows("tenants/acme/audit-events")}
    assert {f"workbench.{verb}" for verb in ("created", "updated", "participant_added", "deleted")} <= actions
    assert b"Unlogged" not in cast.olga.api.get("audit-events?limit=200").content


def test_the_forms(cast, launch):
    ada, room = cast.ada.browser, f"/t/acme/workbenches/{launch.id}"
    made = ada.post("/t/acme/new-workbench/", {"name": "General", "visibility": "bench"}, follow=True)
    assert "This is the start of the conversation" in made.text
    ada.post(f"{room}/settings/", {"name": "Lift-off", "purpose": "Ship", "visibility": "members", "pinned": "on"})
    assert cast.ada.api.get(f"{launch.own}/settings", 200)["pinned"] is True
    assert "Add Dee" not in ada.get(f"{room}/add/").text
    cy = cast.cy.membership(cast.acme).id
    ada.post(f"{room}/add/", {"principal_id": cy})
    assert "Lift-off" in cast.cy.browser.get("/t/acme/workbenches/").text
    cast.cy.browser.post(f"{room}/participants/{cy}/remove/")
    assert "Cy" not in participants(cast, launch.own)
    assert "/invite/wbi_" in ada.post(f"{room}/invites/new/", {"max_uses": 1, "expires_at": "7"}).text
    assert "not this workbench" in ada.post(f"{room}/delete/", {"name": "Launch"}).text
    ada.post(f"{room}/delete/", {"name": "Lift-off"})
    assert not Tenant.objects.filter(id=launch.id).exists()
