"""A bench's own webhooks. No look-up or connection here leaves the machine: see `tests.support.internet`."""

import json

import pytest
from django.db import transaction
from django.utils import timezone

from accesspolicy.actions.account_deletion import delete_account
from tenancy import audit
from tenancy.branding.current import forget_branding
from tenancy.models import AuditEvent, Membership
from tenancy.outbox.actions.attempts import Due
from tenancy.outbox.makers import still_permitted
from tenancy.outbox.models import Delivery, Webhook
from tenancy.outbox.senders.connections import BENCHES_IN_USE
from tests.support.api import Api, refusal
from tests.support.internet import PUBLIC, stand_in_internet
from tests.support.server import eventually
from workbench.operations.lanes import ATTEMPTS_PER_RECEIVER, BenchesLane

HOOKS = "tenants/acme/webhooks"
NAME = "hooks.acme.test"


@pytest.fixture(autouse=True)
def internet(monkeypatch):
    with stand_in_internet(monkeypatch) as stand_in:
        stand_in.names[NAME] = [PUBLIC]
        yield stand_in


def subscribe(person, receiver=None, bench="acme", **fields):
    url = f"http://{NAME}:{receiver.server_port if receiver else 80}/hook"
    return person.api.post(f"tenants/{bench}/webhooks", {"url": url, "events": ["group.*"], **fields}, 201)


def act(api, bench="acme", name="Sales"):
    api.post(f"tenants/{bench}/groups", {"name": name}, 201)


def first_error():
    eventually(lambda: Delivery.objects.filter(failures=1).exists())
    return Delivery.objects.get(failures=1).history[0]["error"]


@pytest.fixture
def child(cast):
    """Under Acme, and owned by Gus alone."""
    bench = cast.partner.post("tenants", {"name": "Labs", "parentId": cast.acme.id}, 201)
    cast.partner.post("tenants/labs/members", {"userId": cast.gus.id, "role": "owner"}, 201)
    return bench


def test_an_owner_gets_their_benchs_events_and_no_others(committed_cast, receiver, start_worker):
    cast = committed_cast
    hook = subscribe(cast.ada, receiver)
    act(cast.gus.api, "globex")
    act(cast.ben.api)
    start_worker()
    event = receiver.wait_for(1)[0].verified(hook["secret"])
    assert (event["tenantId"], event["data"]["actor"]["id"]) == (cast.acme.id, cast.ben.id)
    assert Delivery.objects.count() == 1


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_refused_whatever_the_operator_allows(cast, receiver, host):
    response = cast.ada.api.post(HOOKS, {"url": f"http://{host}:{receiver.server_port}/"})
    assert refusal(response) == (400, "private_address")
    assert b"WORKBENCH_" not in response.content


@pytest.mark.parametrize("answers", [["127.0.0.1"], None], ids=["private", "unknown"])
def test_a_name_with_no_public_address_is_not_dialled(committed_cast, receiver, internet, start_worker, answers):
    internet.names[NAME] = answers
    subscribe(committed_cast.ada, receiver)
    act(committed_cast.ada.api)
    start_worker()
    assert first_error() == f"{NAME} has no public address."
    assert (internet.dialled, receiver.requests) == ([], [])


def test_a_name_that_turns_private_is_judged_at_each_connection(committed_cast, receiver, internet, start_worker):
    internet.names[NAME] = [f"127.0.0.1 {PUBLIC}", "127.0.0.1"]
    subscribe(committed_cast.ada, receiver)
    start_worker()
    act(committed_cast.ada.api)
    receiver.wait_for(1)
    act(committed_cast.ada.api, name="Support")
    assert first_error() == f"{NAME} has no public address."
    assert (internet.asked, internet.dialled) == ([NAME, NAME], [PUBLIC])


def test_a_redirect_is_not_followed(committed_cast, new_receiver, internet, start_worker):
    outside, inside = new_receiver(), new_receiver()
    outside.status, outside.headers = 307, {"Location": inside.url}
    subscribe(committed_cast.ada, outside)
    act(committed_cast.ada.api)
    start_worker()
    assert first_error() == "Answered 307. Redirects are not followed."
    assert (internet.dialled, inside.requests) == ([PUBLIC], [])


def test_a_silent_owner_holds_one_share_and_delays_nobody(committed_cast, new_receiver, start_worker):
    cast = committed_cast
    silent, neighbours, operators = new_receiver(), new_receiver(), new_receiver()
    silent.answering.clear()
    for _ in range(5):
        subscribe(cast.ada, silent)
    for number in range(4):
        act(cast.ada.api, name=f"Team {number}")
    start_worker()
    silent.wait_for(ATTEMPTS_PER_RECEIVER)
    subscribe(cast.gus, neighbours, "globex")
    cast.partner.post("webhooks", {"url": operators.url, "events": ["group.*"]}, 201)
    act(cast.gus.api, "globex")
    assert (len(neighbours.wait_for(1)), len(operators.wait_for(1))) == (1, 1)
    assert len(silent.requests) == ATTEMPTS_PER_RECEIVER
    silent.answering.set()
    silent.wait_for(20)


def test_failing_receivers_leave_half_the_allowance():
    failing = [Due(f"whk_{number}", f"usr_{number}", "tnt_1", True) for number in range(BENCHES_IN_USE * 2)]
    room = BenchesLane().share_out([*failing, Due("whk_well", "usr_well", "tnt_2", False)])
    assert (room.pop("whk_well"), sum(room.values())) == (1, BENCHES_IN_USE // 2)


def test_a_large_change_reaches_both_kinds(committed_cast, new_receiver, start_worker):
    cast, own, operators = committed_cast, new_receiver(), new_receiver()
    subscribe(cast.ada, own, events=["tenant.updated"])
    cast.partner.post("webhooks", {"url": operators.url, "events": ["tenant.updated"]}, 201)
    with transaction.atomic():
        audit.record_many(cast.ada.access(cast.acme), "tenant.updated", [(cast.acme, {"n": n}) for n in range(30)])
    start_worker()
    for receiver in (own, operators):
        assert sorted(json.loads(one.body)["data"]["after"]["n"] for one in receiver.wait_for(30)) == list(range(30))


def test_a_child_is_heard_only_by_a_maker_who_may_read_its_log(cast, child):
    subscribe(cast.ada)
    act(cast.gus.api, "labs")
    assert not Delivery.objects.exists()
    cast.partner.post("tenants/labs/members", {"userId": cast.ada.id, "role": "admin"}, 201)
    act(cast.gus.api, "labs", "Support")
    assert [row["payload"]["tenantId"] for row in cast.ada.api.rows(f"{HOOKS}/deliveries")] == [child["id"]]


def test_what_the_maker_may_no_longer_read_is_not_sent(cast, child):
    member = cast.partner.post("tenants/labs/members", {"userId": cast.ada.id, "role": "admin"}, 201)
    subscribe(cast.ada)
    act(cast.gus.api, "labs")
    act(cast.ada.api)
    cast.gus.api.patch(f"tenants/labs/members/{member['id']}", {"role": "member"}, 200)
    assert [delivery.tenant_id for delivery in BenchesLane().claim()] == [cast.acme.id]
    assert Delivery.objects.count() == 1


def test_another_owner_cannot_borrow_the_makers_rights(cast, child):
    hook = cast.partner.post(HOOKS, {"url": f"http://{NAME}/", "events": ["group.*"]}, 201)
    act(cast.gus.api, "labs")
    [delivery] = cast.partner.rows(f"{HOOKS}/deliveries")
    assert cast.ada.api.rows(f"{HOOKS}/deliveries") == []
    cast.ada.api.get(f"{HOOKS}/deliveries/{delivery['id']}", 404)
    assert cast.ada.api.patch(f"{HOOKS}/{hook['id']}", {"url": f"http://{NAME}/mine"}, 200)["makerId"] == cast.ada.id
    assert BenchesLane().claim() == []


@pytest.mark.parametrize("how", ["demoted", "suspended", "removed", "deleted"])
def test_it_pauses_when_its_maker_stops_being_an_owner(cast, how):
    path = f"tenants/acme/members/{cast.ada.membership(cast.acme).id}"
    cast.nia.join(cast.acme, "owner")
    hook = subscribe(cast.ada)
    if how == "deleted":
        delete_account(cast.ada.actor, signed_in_at=timezone.now())
    elif how == "removed":
        cast.nia.api.delete(path, 204)
    else:
        cast.nia.api.patch(path, {"role": "admin"} if how == "demoted" else {"status": "suspended"}, 200)
    assert cast.nia.api.get(f"{HOOKS}/{hook['id']}", 200)["status"] == "paused"
    assert AuditEvent.objects.get(action="webhook.orphaned").tenant_id == cast.acme.id
    assert cast.nia.api.patch(f"{HOOKS}/{hook['id']}", {"paused": False}, 200)["makerId"] == cast.nia.id


def test_the_worker_too_pauses_one_whose_maker_is_no_owner(cast):
    subscribe(cast.ada)
    act(cast.ada.api)
    Membership.objects.filter(user=cast.ada.user, tenant=cast.acme).update(role="admin")
    assert BenchesLane().claim() == []
    assert Webhook.objects.get().paused


def test_the_operators_address_is_not_sent_to_a_customer(cast):
    subscribe(cast.ada)
    cast.partner.post("webhooks", {"url": f"http://{NAME}/", "events": ["group.*"]}, 201)
    act(cast.olga.api)
    sent = {row.webhook.of_bench: json.loads(row.payload)["data"]["ip"] for row in Delivery.objects.all()}
    assert sent == {True: None, False: "127.0.0.1"}


def test_a_bench_has_five_at_most(cast):
    for _ in range(5):
        subscribe(cast.ada)
    assert refusal(cast.ada.api.post(HOOKS, {"url": f"http://{NAME}/"})) == (409, "too_many_webhooks")


def test_each_kind_is_out_of_the_others_reach(cast):
    operators = cast.partner.post("webhooks", {"url": f"http://{NAME}/", "tenantId": "acme"}, 201)
    own = subscribe(cast.ada)
    act(cast.ada.api)
    assert [row["id"] for row in cast.partner.rows("webhooks")] == [operators["id"]]
    assert {row["webhookId"] for row in cast.partner.rows("webhooks/deliveries")} == {operators["id"]}
    assert {row["webhookId"] for row in cast.ada.api.rows(f"{HOOKS}/deliveries")} == {own["id"]}
    cast.ada.api.get(f"{HOOKS}/{operators['id']}", 404)
    cast.gus.api.get(f"tenants/globex/webhooks/{own['id']}", 404)


def test_a_plan_can_be_required(cast, request):
    request.addfinalizer(forget_branding)
    cast.partner.patch("branding", {"sections": {"webhooks": "feature:streaming"}}, 200)
    assert refusal(cast.ada.api.post(HOOKS, {"url": f"http://{NAME}/"})) == (403, "feature_required")


def test_the_command_manages_them(cast, command):
    made = command("webhook", "create", f"http://{NAME}/", "--of", "acme", "--json")
    command("webhook", "update", made["id"], "--pause", "--of", "acme")
    assert [row["status"] for row in cast.ada.api.rows(HOOKS)] == ["paused"]
    assert command("webhook", "list", "--json") == []


def test_a_partners_webhook_pauses_once_its_token_is_revoked(cast):
    token = cast.olga.session.post("partner-tokens", {"name": "Leaked"}, 201)
    Api(token["token"]).post(HOOKS, {"url": f"http://{NAME}/", "events": ["group.*"]}, 201)
    act(cast.ben.api)
    assert len(still_permitted(Delivery.objects.all())) == 1
    cast.olga.session.delete(f"partner-tokens/{token['id']}", 204)
    assert still_permitted(Delivery.objects.all()) == []
    assert (Webhook.objects.get().paused, Delivery.objects.count()) == (True, 1)


def test_webhooks_that_one_partner_made_for_two_benches_have_a_share_each(cast):
    for bench in ("acme", "globex"):
        cast.partner.post(f"tenants/{bench}/webhooks", {"url": f"http://{NAME}/"}, 201)
    assert {Due.of(hook).sharer for hook in Webhook.objects.all()} == {cast.acme.id, cast.globex.id}
