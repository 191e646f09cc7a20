"""Every route of a workbench, tried by everyone who has, had or lacks a way in."""

import json
import re
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from accesspolicy.actions.account_deletion import delete_account
from tenancy.models import Membership, Tenant
from tests.support.api import Api, refusal
from tests.support.cast import Person
from tests.support.rooms import POLL, text, trust_each_other, upload
from tests.support.routes import api_operations, page_routes

W = "tenants/<tenant>/workbenches/<workbench_id>"
RESPONSES = "/messages/<message_id>/blocks/<block_id>/responses"
THROUGH_THE_GATE = {
    "GET ": None,
    "GET /messages": None,
    "POST /messages": text("Hello"),
    "GET /messages/<message_id>": None,
    "GET /audience": None,
    "GET /read-state": None,
    "PUT /read-state": {"lastSeenId": "<message_id>"},
    "POST /typing": None,
    "POST /blobs": None,
    "GET /blobs/<blob_id>": None,
    f"GET {RESPONSES}": None,
    f"POST {RESPONSES}": {"answer": "Monday"},
    "GET /stream": None,
}
OWNING_BENCH_READS = {
    "GET /settings": None,
    "GET /participants": None,
    "GET /threads": None,
    "POST /threads": text("Hello", messageId="<message_id>"),
    "GET /threads/<message_id>": None,
    "PUT /threads/<message_id>/read-state": {"lastSeenId": "<reply_id>"},
}
OWNING_BENCH_MANAGES = {
    "PATCH /settings": {"name": "New"},
    "POST /participants": {"principalId": "<principal_id>"},
    "DELETE /participants/<principal_id>": None,
    "GET /invites": None,
    "POST /invites": {},
    "DELETE /invites/<invite_id>": None,
    "POST /move": {"newParentTenantId": "acme"},
    "DELETE ": None,
    "GET /shares": None,
    "POST /shares": {"projectedTenantId": "initech"},
    "DELETE /shares/<other_id>": None,
}
RECEIVING_BENCH_MANAGES = {
    "GET /share-members": None,
    "POST /share-members": {"principalId": "<principal_id>"},
    "DELETE /share-members/<principal_id>": None,
}
# `test_editing.py` tries who may, of those who have a way in.
BY_AUTHORSHIP = {"PATCH /messages/<message_id>": {"text": "Changed"}, "DELETE /messages/<message_id>": None}
ROUTES = BY_AUTHORSHIP | THROUGH_THE_GATE | OWNING_BENCH_READS | OWNING_BENCH_MANAGES | RECEIVING_BENCH_MANAGES
MISSING = "tnt_" + "0" * 24


def member_path(bench, person):
    return f"tenants/{bench.slug}/members/{person.membership(bench).id}"


@pytest.fixture
def ask(cast, launch):
    ada = cast.ada.api
    launch.invite()
    trust_each_other(cast.ada, cast.acme, cast.ian, cast.initech)
    values = {
        "message_id": ada.post(f"{launch.own}/messages", {"parts": [POLL]}, 201)["id"],
        "block_id": POLL["id"],
        "blob_id": upload(ada, launch.own).json()["id"],
        "principal_id": cast.ada.membership(cast.acme).id,
        "invite_id": ada.rows(f"{launch.own}/invites")[0]["id"],
        "other_id": cast.globex.id,
    }
    reply = text("Monday", messageId=values["message_id"])
    values["reply_id"] = ada.post(f"{launch.own}/threads", reply, 201)["id"]

    def fill(template):
        return re.sub(r"<(\w+)>", lambda match: values[match[1]], template)

    def send(api, tenant, route, room=launch.id):
        method, suffix = route.split(" ")
        path, body = f"tenants/{tenant}/workbenches/{room}", ROUTES[route]
        with transaction.atomic():
            if route == "POST /blobs":
                response = upload(api, path)
            else:
                response = api.call(method, path + fill(suffix), body and fill(json.dumps(body)).encode())
            transaction.set_rollback(True)
        return response

    send.fill = fill
    return send


def test_the_table_has_every_route():
    assert {operation.replace(W, "") for operation in api_operations() if W in operation} == set(ROUTES)


def test_those_with_a_way_in_get_what_their_side_allows(cast, launch, ask):
    for person, tenant, allowed, code in [
        (cast.ada, "acme", THROUGH_THE_GATE | OWNING_BENCH_READS | OWNING_BENCH_MANAGES, None),
        (cast.dee, "acme", THROUGH_THE_GATE | OWNING_BENCH_READS, "forbidden"),
        (cast.val, "globex", THROUGH_THE_GATE, "owner_tenant_only"),
        (cast.dee, "globex", THROUGH_THE_GATE, "owner_tenant_only"),
        (cast.gia, launch.id, THROUGH_THE_GATE, "owner_tenant_only"),
    ]:
        for route in ROUTES.keys() - RECEIVING_BENCH_MANAGES.keys() - BY_AUTHORSHIP.keys():
            response = ask(person.api, tenant, route)
            if route in allowed:
                assert response.status_code < 300, (person.email, route, response.content)
            else:
                assert refusal(response) == (403, code), (person.email, route)


def test_every_hidden_case_is_the_answer_for_a_missing_id(cast, launch, ask):
    people = {name: Person.create(name) for name in ("removed", "suspended", "dual", "ousted", "gone", "paused")}
    for name, person in people.items():
        if name in ("removed", "suspended", "dual", "ousted"):
            cast.ada.api.post(f"{launch.own}/participants", {"principalId": person.join(cast.acme).id}, 201)
        if name not in ("removed", "suspended"):
            person.join(cast.globex)
        if name in ("ousted", "gone", "paused"):
            launch.let_in(person)
    for owner, bench, removed, suspended in [
        (cast.ada, cast.acme, ["removed", "ousted"], "suspended"),
        (cast.gus, cast.globex, ["gone"], "paused"),
    ]:
        for name in removed:
            owner.api.delete(member_path(bench, people[name]), 204)
        owner.api.patch(member_path(bench, people[suspended]), {"status": "suspended"}, 200)
    without_conversations = cast.partner.post(f"users/{cast.dee.id}/tokens", {"name": "Backend"}, 201)["token"]

    hidden = {
        "non-participant": (cast.cy.api, ["acme", launch.id]),
        "agent": (cast.bot, ["acme", launch.id]),
        "not added": (cast.wes.api, ["globex", "acme", launch.id]),
        "third bench": (cast.ian.api, ["initech", "acme", "globex", launch.id]),
        "share member, elsewhere": (cast.val.api, ["acme", launch.id]),
        "guest, elsewhere": (cast.gia.api, ["acme", "globex"]),
        "removed": (people["removed"].api, ["acme", launch.id]),
        "suspended": (people["suspended"].api, ["acme", launch.id]),
        "dual member who was not added": (people["dual"].api, ["globex", launch.id]),
        "share member whom the owner removed": (people["ousted"].api, ["globex", "acme", launch.id]),
        "share member, removed": (people["gone"].api, ["globex"]),
        "share member, suspended": (people["paused"].api, ["globex"]),
        "token without conversations": (Api(without_conversations), ["acme", "globex", launch.id]),
        "operator": (cast.olga.api, ["globex", launch.id]),
    }
    for who, (api, tenants) in hidden.items():
        for tenant in tenants:
            for route in ROUTES:
                if (who, tenant) == ("operator", "globex") and route in RECEIVING_BENCH_MANAGES:
                    continue
                real, missing = ask(api, tenant, route), ask(api, tenant, route, MISSING)
                assert (real.status_code, real.content) == (missing.status_code, missing.content), (who, tenant, route)
                assert real.status_code == 404 or (real.status_code == 403 and route in RECEIVING_BENCH_MANAGES)
            assert launch.id not in api.get(f"tenants/{tenant}/workbenches").content.decode(), (who, tenant)


def test_every_hidden_page_is_the_page_for_a_missing_id(cast, launch, ask):
    pages = [route for route in page_routes() if "<workbench_id>" in route and "connections" not in route]
    assert len(pages) > 10
    for person, tenant in [(cast.cy, "acme"), (cast.wes, "globex"), (cast.gus, "globex"), (cast.ian, "initech")]:
        for page in pages:
            real, missing = (
                person.browser.get("/" + ask.fill(page.replace("<tenant>", tenant).replace("<workbench_id>", room)))
                for room in (launch.id, MISSING)
            )
            assert (real.status_code, real.content) == (404, missing.content), (person.email, page)


def test_managing_a_private_workbench_lets_nobody_read_it(cast, launch, ask):
    for api in (cast.ben.api, cast.olga.api, cast.partner):
        for route in [*THROUGH_THE_GATE, "GET /threads", "POST /threads"]:
            assert ask(api, "acme", route).status_code == 404, route
        assert ask(api, "acme", "PATCH /settings").status_code == 200
        assert api.rows("tenants/acme/workbenches") == []
        (listed,) = api.rows("tenants/acme/workbenches?managed=true")
        assert (listed["name"], listed["unreadCount"], listed["lastActivityAt"]) == ("Launch", 0, None)


def test_the_acting_benchs_grants_decide(cast, launch):
    def deny(owner, bench, action):
        grant = {"role": "member", "effect": "deny", "action": action, "resource": f"workbench:{launch.id}"}
        owner.api.post(f"tenants/{bench}/grants", grant, 201)

    deny(cast.ada, "acme", "*")
    assert refusal(cast.dee.api.get(f"{launch.own}/messages")) == (403, "forbidden")
    assert cast.dee.api.rows("tenants/acme/workbenches") == []
    assert cast.dee.api.get(f"{launch.guest}/messages").status_code == 404
    message = cast.val.api.post(f"{launch.shared}/messages", text("Hello"), 201)
    deny(cast.gus, "globex", "write")
    assert refusal(cast.val.api.post(f"{launch.shared}/messages", text("Hello"))) == (403, "forbidden")
    assert refusal(cast.val.api.post(f"{launch.shared}/typing")) == (403, "forbidden")
    assert refusal(upload(cast.val.api, launch.shared)) == (403, "forbidden")
    cast.val.api.put(f"{launch.shared}/read-state", {"lastSeenId": message["id"]}, 200)


def test_being_an_operator_does_not_lift_a_grant(cast, launch):
    principal_id = cast.olga.join(cast.acme).id
    cast.ada.api.post(f"{launch.own}/participants", {"principalId": principal_id}, 201)
    grant = {"principalId": principal_id, "effect": "deny", "action": "read", "resource": "workbench:*"}
    cast.ada.api.post("tenants/acme/grants", grant, 201)
    assert refusal(cast.olga.api.get(f"{launch.own}/messages")) == (403, "forbidden")


@pytest.mark.parametrize(
    ("bench", "stopped"), [("acme", {"ada", "val", "gia"}), ("workbench", {"ada", "val", "gia"}), ("globex", {"val"})]
)
def test_expiry_of_either_bench_stops_writes(cast, launch, bench, stopped):
    Tenant.objects.filter(slug=bench).update(expires_at=timezone.now() - timedelta(seconds=1))
    for name, path in {"ada": launch.own, "val": launch.shared, "gia": launch.guest}.items():
        api = getattr(cast, name).api
        response = api.post(f"{path}/messages", text("Hello"))
        assert refusal(response) == (403, "tenant_expired") if name in stopped else response.status_code == 201
        api.get(f"{path}/messages", 200)
    cast.ada.api.delete(f"{launch.own}/shares/globex", 204)


def test_the_general_routes_are_missing_for_rooms(cast, launch):
    dm = cast.ada.api.post("tenants/acme/dms", {"principalId": cast.cy.membership(cast.acme).id}, 201)["id"]
    general = [op for op in api_operations() if "tenants/<tenant>" in op and "/workbenches" not in op]
    for room in (launch.id, dm):
        for operation in general:
            method, pattern = operation.split()
            path = re.sub(r"<[\w:]+>", "1", pattern.replace("<tenant>", room))
            for api in (cast.ada.api, cast.partner):
                assert api.call(method, path, {}).status_code in (400, 403, 404), operation
        assert cast.ada.api.post(f"tenants/{room}/workbenches", {"name": "Nested"}).status_code == 404
        assert cast.ada.api.post("tenants", {"name": "Nested", "parentId": room}).status_code == 403
        assert cast.ada.browser.get(f"/t/{room}/").status_code == 404
        for listing in ("tenants", "tenants/acme/children", "tenants/workbench/descendants"):
            assert room not in cast.olga.api.get(listing).content.decode()
        in_room = Membership.objects.get(tenant=room, user=cast.ada.user).id
        assert cast.ada.api.delete(f"tenants/acme/members/{in_room}").status_code == 404
    assert b"Launch" not in cast.ada.browser.get("/t/acme/switcher/?q=Lau").content


def test_coming_back_to_a_bench_restores_no_private_workbench(cast, launch):
    cast.ada.api.delete(member_path(cast.acme, cast.dee), 204)
    cast.dee.join(cast.acme)
    assert cast.dee.api.get(f"{launch.own}/messages").status_code == 404
    cast.gus.api.delete(member_path(cast.globex, cast.val), 204)
    cast.val.join(cast.globex)
    assert cast.val.api.get(f"{launch.shared}/messages").status_code == 404


def test_my_principals_lists_no_room_that_is_shut(cast, launch):
    def kinds(api):
        return {row["tenantKind"] for row in api.rows("me/principals")}

    cast.ada.api.post("tenants/acme/dms", {"principalId": cast.dee.membership(cast.acme).id}, 201)
    assert kinds(cast.dee.api) == {"bench", "workbench", "dm"}
    assert kinds(Api(cast.partner.post(f"users/{cast.dee.id}/tokens", {"name": "Backend"}, 201)["token"])) == {"bench"}
    cast.ada.api.patch(member_path(cast.acme, cast.dee), {"status": "suspended"}, 200)
    assert kinds(cast.dee.api) == {"bench"}


def test_a_new_account_is_no_way_back_for_someone_removed(cast, launch):
    delete_account(cast.rex.actor, signed_in_at=timezone.now())
    rex = Person.create("rex")
    added = cast.gus.api.post(f"{launch.shared}/share-members", {"principalId": rex.join(cast.globex).id})
    assert refusal(added) == (409, "not_admitted")
    assert refusal(rex.api.post("invites/accept", {"token": launch.invite()})) == (403, "member_removed")


def test_a_guest_is_asked_for_the_second_factor_that_the_owning_bench_requires(cast, launch):
    Tenant.objects.filter(slug="acme").update(requires_mfa=True)
    assert refusal(cast.gia.api.get(f"{launch.guest}/messages")) == (403, "mfa_required")
    assert f"/w/{launch.id}/" in cast.gia.browser.get("/account/").text
    assert "two-step" in cast.gia.browser.get(f"/w/{launch.id}/", follow=True).text.lower()
