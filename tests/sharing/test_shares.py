"""Trust, shares and share members."""

import itertools

import pytest
from django.core.management import CommandError

from accesspolicy.actions.creation import create_bench
from sharing.actions import shares, trust
from sharing.gate import own_room
from sharing.models import Share, ShareMember, Trust
from tests.support.api import refusal
from tests.support.racing import race
from tests.support.rooms import text, trust_each_other

DIRECTIONS = [None, "inbound", "outbound", "bilateral"]


def test_only_bilateral_on_both_sides_allows_a_share(cast):
    room = cast.ada.api.post("tenants/acme/workbenches", {"name": "Launch"}, 201)["id"]
    for ours, theirs in itertools.product(DIRECTIONS, DIRECTIONS):
        Trust.objects.all().delete()
        for person, own, other, direction in [(cast.ada, "acme", "globex", ours), (cast.gus, "globex", "acme", theirs)]:
            if direction:
                person.api.post(f"tenants/{own}/federation", {"targetTenantId": other, "direction": direction}, 201)
        response = cast.ada.api.post(f"tenants/acme/workbenches/{room}/shares", {"projectedTenantId": cast.globex.id})
        assert (
            response.status_code == 201 if ours == theirs == "bilateral" else refusal(response)[1] == "trust_required"
        )


def test_an_offer_waits_and_reveals_no_name(cast):
    offer = cast.ada.api.post("tenants/acme/federation", {"targetTenantId": "globex", "direction": "bilateral"}, 201)
    assert (offer["status"], offer["targetName"], offer["mutual"]) == ("waiting", None, False)
    assert "Globex" not in cast.ada.browser.get("/t/acme/connections/").text
    (waiting,) = cast.gus.api.rows("tenants/globex/federation")
    assert (waiting["status"], waiting["targetName"], waiting["direction"]) == ("offered", "Acme", None)
    cast.gus.api.delete("tenants/globex/federation/acme", 404)
    cast.gus.browser.post("/t/globex/connections/", {"target_tenant_id": cast.acme.id})
    assert [row["mutual"] for row in cast.ada.api.rows("tenants/acme/federation")] == [True]
    cast.ada.api.post("tenants/acme/federation", {"targetTenantId": "globex"}, 200)
    for target in ("acme", "nope"):
        cast.ada.api.post("tenants/acme/federation", {"targetTenantId": target}, 400)


def test_each_side_keeps_to_its_part(cast, launch):
    assert refusal(cast.ada.api.post(f"{launch.own}/shares", {"projectedTenantId": "globex"}))[0] == 409
    (share,) = cast.ada.api.rows(f"{launch.own}/shares")
    assert [member["name"] for member in share["members"]] == ["Val", "Dee"]
    assert cast.gus.api.rows("tenants/globex/incoming-shares") == [share]
    add, val = f"{launch.shared}/share-members", cast.val.membership(cast.globex).id
    cast.gus.api.post(add, {"principalId": val}, 200)
    cast.gus.api.post(add, {"principalId": cast.cy.membership(cast.acme).id}, 400)
    cast.ada.api.post(f"{launch.own}/share-members", {"principalId": val}, 404)
    trust_each_other(cast.gus, cast.globex, cast.ian, cast.initech)
    launch.let_in(cast.gus)
    onward = cast.gus.api.post(f"{launch.shared}/shares", {"projectedTenantId": "initech"})
    assert refusal(onward) == (403, "owner_tenant_only")
    assert b"ada@example.com" not in cast.gus.api.get("tenants/globex/audit-events").content


def test_revoking_forgets_the_members_and_keeps_their_badge(cast, launch):
    cast.val.api.post(f"{launch.shared}/messages", text("Hello"), 201)
    launch.say("Hello back")
    cast.gus.api.delete(f"tenants/globex/incoming-shares/{launch.id}", 204)
    assert cast.ada.api.post(f"{launch.own}/shares", {"projectedTenantId": "globex"}, 201)["members"] == []
    cast.val.api.get(f"{launch.shared}/messages", 404)
    own, theirs = (row["sender"] for row in cast.ada.api.rows(f"{launch.own}/messages"))
    assert own == {"principalId": cast.ada.membership(cast.acme).id, "name": "Ada"}
    assert (theirs["tenantId"], theirs["tenantName"], theirs["tenantMonogram"]) == (cast.globex.id, "Globex", "G")


@pytest.mark.parametrize(("query", "left"), [("", 0), ("?keepShares=true", 2)])
@pytest.mark.parametrize("stepping_down", [False, True])
def test_withdrawing_trust_ends_shares_both_ways_unless_kept(cast, launch, query, left, stepping_down):
    theirs, later = (cast.gus.api.post("tenants/globex/workbenches", {"name": n}, 201)["id"] for n in ("Depot", "Yard"))
    cast.gus.api.post(f"tenants/globex/workbenches/{theirs}/shares", {"projectedTenantId": "acme"}, 201)
    warning = cast.ada.browser.get(f"/t/acme/connections/trust/{cast.globex.id}/withdraw/").text
    assert "Launch" in warning
    assert "Depot" in warning
    if stepping_down:
        cast.ada.api.post(f"tenants/acme/federation{query}", {"targetTenantId": "globex", "direction": "inbound"}, 200)
    else:
        cast.ada.api.delete(f"tenants/acme/federation/globex{query}", 204)
    assert Share.objects.count() == left
    cast.val.api.get(f"{launch.shared}/messages", 200 if left else 404)
    cast.gus.api.post(f"tenants/globex/workbenches/{later}/shares", {"projectedTenantId": "acme"}, 403)


def test_the_label_names_a_common_parent_or_else_the_owner(cast, launch):
    assert cast.val.api.rows("tenants/globex/workbenches")[0]["sharedLabel"] == "shared via parent · Workbench"
    team = create_bench(cast.gus.actor, name="Team", parent="globex")
    trust_each_other(cast.ada, cast.acme, cast.gus, team)
    cast.ada.api.post(f"{launch.own}/shares", {"projectedTenantId": team.id}, 201)
    cast.gus.api.post(f"{launch.through('team')}/share-members", {"principalId": cast.gus.membership(team).id}, 201)
    assert cast.gus.api.rows("tenants/team/workbenches")[0]["sharedLabel"] == "shared · Acme"
    assert cast.gus.api.rows("tenants/globex/workbenches") == []


def test_no_race_leaves_a_share_without_trust_or_a_member_without_a_share(committed_launch):
    launch, cast = committed_launch, committed_launch.cast
    acme, globex, wes = cast.ada.access(cast.acme), cast.gus.access(cast.globex), cast.wes.membership(cast.globex)
    for _ in range(5):
        race(
            lambda: shares.revoke_share(own_room(acme, launch.id), "globex"),
            lambda: shares.add_share_member(globex, launch.id, principal_id=wes.id),
        )
        assert not ShareMember.objects.exists()
        race(
            lambda: shares.create_share(own_room(acme, launch.id), receiver="globex"),
            lambda: trust.withdraw_trust(globex, "acme"),
        )
        assert not Share.objects.exists()
        trust.set_trust(globex, target="acme")
        shares.create_share(own_room(acme, launch.id), receiver="globex")


def test_the_commands(cast, command):
    room = command("workbench", "create", "acme", "Launch")
    assert [row["id"] for row in command("workbench", "list", "acme", "--json")] == [room]
    assert cast.ada.api.rows("tenants/acme/audit-events")[0]["actor"]["label"] == "Command line"
    with pytest.raises(CommandError, match="trust each other"):
        command("share", "create", "acme", "Launch", "globex")
    assert command("trust", "add", "acme", "globex", "--json")["status"] == "waiting"
    command("trust", "add", "globex", "acme")
    assert "mutual" in command("trust", "list", "acme")
    command("share", "create", "acme", "Launch", "globex")
    command("share", "add-member", "globex", "Launch", "gus@example.com")
    assert "Gus" in command("share", "list", "acme")
    cast.gus.api.get(f"tenants/globex/workbenches/{room}/messages", 200)
    command("share", "remove-member", "globex", room, "Gus")
    cast.gus.api.get(f"tenants/globex/workbenches/{room}/messages", 404)
    command("share", "leave", "globex", room)
    command("share", "create", "acme", room, "globex")
    command("trust", "remove", "acme", "globex", "--keep-shares")
    command("share", "revoke", "acme", "Launch", "globex")
    assert command("share", "list", "globex", "--json") == []
