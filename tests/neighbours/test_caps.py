from importlib import import_module
from itertools import count

import pytest
from django.core.files.storage import default_storage
from django.db import connection

from accesspolicy.usage.caps import MB, tightest_bounds
from accesspolicy.usage.engine.limits import DEFAULT_CAPS
from sharing.chat.models import Blob
from sharing.chat.pruning import discard_orphaned_files
from sharing.models import Workbench
from tenancy.actions import tokens
from tenancy.caps import Cap
from tests.support.api import refusal
from tests.support.cleanups import finish_cleanups
from tests.support.rooms import text, upload
from tests.support.usage import child, entitle

FULL = (409, "quota_exceeded")
numbers = count()

ADDITIONS = {
    "childTenants": ("access-policy/child-tenants", lambda cast: {"name": "Team"}),
    "rooms": ("workbenches", lambda cast: {"name": "Room"}),
    "agents": ("agents", lambda cast: {"name": "Bot", "role": "member"}),
    "tokens": ("agents", lambda cast: {"name": "Bot", "role": "member"}),
    "invites": ("invites", lambda cast: {}),
    "grants": ("grants", lambda cast: {"role": "member", "resource": "x", "action": "read", "effect": "allow"}),
    "catalogRows": ("providers", lambda cast: {"name": f"p{next(numbers)}", "baseUrl": "https://mail.invalid"}),
    "connections": ("federation", lambda cast: {"targetTenantId": child(f"other-{next(numbers)}").id}),
}


def add(cast, cap, bench="acme"):
    path, body = ADDITIONS[cap]
    return cast.ada.session.post(f"tenants/{bench}/{path}", body(cast))


def held(cast, cap, bench="acme"):
    return next(row["used"] for row in cast.partner.get(f"tenants/{bench}/caps", 200)["caps"] if row["limit"] == cap)


def own_child(cast, slug, parent="acme"):
    return cast.ada.api.post("tenants", {"name": slug, "slug": slug, "parentId": parent}, 201)


def room_in(cast, bench="acme"):
    return f"tenants/{bench}/workbenches/{add(cast, 'rooms', bench).json()['id']}"


@pytest.mark.parametrize("cap", ADDITIONS)
def test_a_default_holds_over_a_customers_own_child_benches_until_a_plan_raises_it(cast, monkeypatch, cap):
    own_child(cast, "team")
    most = held(cast, cap) + 1
    monkeypatch.setitem(DEFAULT_CAPS, cap, most)
    assert add(cast, cap).status_code == 201
    refused = add(cast, cap, "team")
    assert refusal(refused) == FULL
    assert [refused.json()[key] for key in ("limit", "max", "used", "tenantId")] == [cap, most, most, cast.acme.id]
    entitle("acme", **{cap: most + 1})
    assert add(cast, cap, "team").status_code == 201
    assert refusal(add(cast, cap)) == FULL


def test_each_bench_that_a_partner_makes_has_defaults_of_its_own(cast, monkeypatch):
    monkeypatch.setitem(DEFAULT_CAPS, "rooms", 1)
    cast.ada.join(child("customer", "acme"), "owner")
    assert [add(cast, "rooms", bench).status_code for bench in ("customer", "acme", "customer")] == [201, 201, 409]


def test_a_cap_on_the_root_lifts_no_customers_default(cast, monkeypatch):
    monkeypatch.setitem(DEFAULT_CAPS, "rooms", 0)
    entitle("workbench", rooms=100)
    assert refusal(add(cast, "rooms")) == FULL


def test_a_bench_past_a_cap_keeps_what_it_has(cast):
    room = room_in(cast)
    blob = upload(cast.ada.api, room).json()
    entitle("acme", rooms=0, agents=0, tokens=0, storageMb=0)
    cast.bot.get("tenants/acme", 200)
    assert cast.ada.api.get(f"{room}/blobs/{blob['id']}").getvalue() == b"hello"


def test_a_move_is_no_way_round(cast):
    cast.ada.join(child("spare"), "owner")
    own_child(cast, "team", "spare")
    room = room_in(cast, "team")
    entitle("acme", rooms=0)
    assert refusal(cast.ada.api.patch("tenants/team", {"parentId": "acme"})) == FULL
    assert refusal(cast.ada.api.post(f"{room}/move", {"newParentTenantId": "acme"})) == FULL


def test_an_upload_past_the_storage_is_refused_and_not_kept(cast):
    entitle("acme", storageMb=1)
    room = room_in(cast)
    assert upload(cast.ada.api, room, bytes(MB * 3 // 4)).status_code == 201
    assert refusal(upload(cast.ada.api, room, bytes(MB // 2))) == FULL
    assert Blob.objects.count() == 1


def test_messages_count_as_storage(cast):
    entitle("acme", storageMb=1)
    room = room_in(cast)
    long = {"parts": [{"kind": "text", "text": "x" * 10_000}] * 5}
    statuses = [cast.ada.api.post(f"{room}/messages", long).status_code for _ in range(24)]
    assert (statuses[:20], statuses[-2:]) == ([201] * 20, [409] * 2)


def test_deleting_a_room_frees_its_storage_and_its_files(cast):
    room = room_in(cast)
    upload(cast.ada.api, room)
    path = Blob.objects.get().path
    cast.ada.api.delete(room, 204)
    assert held(cast, "storageMb") == 0
    finish_cleanups()
    discard_orphaned_files()
    assert not default_storage.exists(path)


def test_the_upgrade_measures_stored_messages(cast):
    cast.ada.api.post(f"{room_in(cast)}/messages", text("x" * 5000), 201)
    counted = Workbench.objects.get().log_bytes
    Workbench.objects.update(log_bytes=0)
    connection.cursor().execute(import_module("sharing.migrations.0002_storage").MEASURE_LOGS)
    assert Workbench.objects.get().log_bytes == pytest.approx(counted, rel=0.01)


def test_personal_tokens(cast, monkeypatch):
    monkeypatch.setattr(tokens, "MAX_PERSONAL_TOKENS", 1)
    cast.nia.session.post("me/tokens", {"name": "One"}, 201)
    assert refusal(cast.nia.session.post("me/tokens", {"name": "Two"})) == (409, "too_many_tokens")


def test_the_bounds_on_streams(cast, command):
    team = own_child(cast, "team")
    command("policy", "set", "acme", "--cap", "streamsPerCaller=7")
    bounds = tightest_bounds(team["id"], Cap.STREAMS, Cap.STREAMS_PER_CALLER)
    assert [(bound.link.id, bound.max) for bound in bounds.values()] == [(cast.acme.id, 5000), (cast.acme.id, 7)]


def test_a_plain_member_is_not_told_what_the_bench_holds(cast):
    assert cast.cy.api.get("tenants/acme/caps", 200) == {"caps": []}


def test_the_pages_and_the_command_show_them(cast, command):
    assert b"Agent tokens" in cast.ada.browser.get("/t/acme/usage/").content
    assert b"Default: 5120" in cast.olga.browser.get("/t/acme/usage/limits/").content
    assert {"limit": "agents", "used": 1, "max": 500, "tenantId": cast.acme.id} in command(
        "policy", "caps", "acme", "--json"
    )
