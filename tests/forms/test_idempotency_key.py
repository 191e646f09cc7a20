"""The API's `Idempotency-Key`."""

from functools import partial

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from accesspolicy.models import Invite
from tenancy import idempotency
from tenancy.actions.tokens import create_user_token
from tenancy.authz.actors import COMMAND_LINE
from tenancy.models import AuditEvent, KeptResult
from tests.permissions import body_of, path_of
from tests.permissions.test_routes import documented_status, each_table, furnished
from tests.support.api import Api, refusal
from tests.support.racing import race

INVITES = "tenants/acme/invites"


def keyed(api, key="one"):
    return Api(client=api.client, headers=api.headers | {"Idempotency-Key": key})


@each_table
def test_every_creating_route_acts_once(cast, table):
    values = furnished(cast, table)
    callers = {"owner": cast.ada.session, "operator": cast.olga.session, "partner": cast.partner}
    for number, (operation, route) in enumerate(table.API.items()):
        path = path_of(operation.split()[1], route, values)
        able = [api for actor, api in callers.items() if actor in route.allowed - route.statuses.keys()]
        if able and documented_status(operation, path) == 201 and operation.startswith("POST"):
            send = partial(keyed(able[0], str(number)).post, path, body_of(route, values))
            first, events, second = send(), AuditEvent.objects.count(), send()
            assert (second.status_code, second.content, AuditEvent.objects.count()) == (201, first.content, events)
            assert ("Idempotent-Replayed" in first, second["Idempotent-Replayed"]) == (False, "true"), operation


def test_the_schema_offers_it_on_each_creating_route(cast):
    paths = Api().get("schema", 200)["paths"]
    posts = {path: item["post"] for path, item in paths.items() if "post" in item}
    offered = {path for path, post in posts.items() if "Idempotency-Key" in str(post.get("parameters"))}
    assert {path for path, post in posts.items() if "201" in post["responses"]} < offered
    assert {"/api/tenants/{tenant}/invoices", "/api/webhooks/{webhook_id}/secret"} <= offered
    assert "/api/tenants/{tenant}/check" not in offered


@pytest.mark.parametrize(("path", "body"), [(INVITES, {"role": "admin"}), ("tenants/globex/invites", {})])
def test_another_request_cannot_have_the_key(cast, path, body):
    keyed(cast.partner).post(INVITES, {}, 201)
    assert (refusal(keyed(cast.partner).post(path, body)), Invite.objects.count()) == ((409, "key_reused"), 1)


def test_the_spelling_of_the_body_does_not_count(cast):
    first = keyed(cast.partner).post(INVITES, b'{"role":"admin","maxUses":2}', 201)
    assert keyed(cast.partner).post(INVITES, b'{ "maxUses": 2, "role": "admin" }', 201) == first


def test_a_file_counts_by_its_content(cast):
    def send(address):
        file, headers = SimpleUploadedFile("people.csv", address), keyed(cast.partner).headers
        return Client().post("/api/tenants/acme/members/import", {"file": file}, headers=headers)

    assert send(b"a@example.org").json()["rows"] == send(b"a@example.org").json()["rows"]
    assert (refusal(send(b"b@example.org")), Invite.objects.count()) == ((409, "key_reused"), 1)


def test_each_credential_has_its_own_keys(cast):
    (other_session := Client()).force_login(cast.ada.user)
    other_token = Api(create_user_token(COMMAND_LINE, cast.ada.user, name="Other").secret)
    callers = [cast.ada.api, other_token, cast.ada.session, Api(client=other_session), cast.ben.api]
    assert len({keyed(api).post(INVITES, {}, 201)["url"] for api in callers}) == 5
    assert cast.ada.user.kept_results.count() == 4


@pytest.mark.parametrize(("change", "status"), [({"status": "suspended"}, 404), ({"role": "member"}, 403)])
def test_a_result_returns_only_past_the_gate(cast, change, status):
    keyed(cast.ben.api).post(INVITES, {}, 201)
    cast.ada.api.patch(f"tenants/acme/members/{cast.ben.membership(cast.acme).id}", change, 200)
    keyed(cast.ben.api).post(INVITES, {}, status)


def test_a_refusal_leaves_the_key_free(cast):
    keyed(cast.partner).post(INVITES, {"role": "king"}, 400)
    keyed(cast.partner).post(INVITES, {}, 201)


def test_a_key_is_free_again_after_its_hour(cast):
    first = keyed(cast.partner).post(INVITES, {}, 201)
    kept = KeptResult.objects.get()
    assert kept.expires_at - kept.created_at == idempotency.KEPT_FOR
    KeptResult.objects.update(expires_at=timezone.now())
    assert keyed(cast.partner).post(INVITES, {}, 201) != first
    KeptResult.objects.update(expires_at=timezone.now())
    assert (idempotency.prune(), KeptResult.objects.count()) == (1, 0)


@pytest.mark.parametrize("key", ["", "two words", "é", "k" * 256])
def test_a_bad_key_is_refused(cast, key):
    assert keyed(cast.partner, key).post(INVITES, {}, 400)["field"] == "Idempotency-Key"


def test_requests_that_race_make_one_thing(committed_cast):
    headers = keyed(committed_cast.partner).headers
    answers = race(*(partial(Api(headers=headers).post, INVITES, {}, 201) for _ in range(6)))
    assert (len({answer["url"] for answer in answers}), Invite.objects.count()) == (1, 1)
