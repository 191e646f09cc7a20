"""What reaches the outbox. No worker runs here, so nothing is sent."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from accesspolicy.actions.creation import create_bench
from tenancy import audit
from tenancy.authz.actors import COMMAND_LINE
from tenancy.encryption import unseal
from tenancy.models import AuditEvent, Tenant
from tenancy.outbox.actions import attempts, pruning, webhooks
from tenancy.outbox.actions.attempts import Attempt, Outcome
from tenancy.outbox.actions.expiry import announce_expiries
from tenancy.outbox.actions.fan_out import fan_out
from tenancy.outbox.events import announce
from tenancy.outbox.models import Delivery, Payload, Webhook
from tests.support.api import refusal
from tests.support.racing import race

URL = "https://app.example.com/s3cret-path"


def subscribe(*events, **options):
    return webhooks.create_webhook(COMMAND_LINE, url=URL, events=events or ["*"], **options).webhook


def heard(hook):
    fan_out()
    return [json.loads(row.payload) for row in hook.deliveries.order_by("created_at")]


def test_an_audit_event_is_queued_as_the_api_shows_it(cast):
    hook = subscribe("invite.*")
    cast.ada.api.post("tenants/acme/invites", {}, 201)
    cast.ada.api.patch("tenants/acme", {"name": "Other"}, 200)
    [event] = heard(hook)
    logged = next(row for row in cast.ada.api.rows("tenants/acme/audit-events") if row["action"] == "invite.created")
    assert (event["type"], event["tenantId"], event["data"]["id"]) == ("invite.created", cast.acme.id, logged["id"])
    assert (event["data"]["actor"], event["data"]["target"]) == (logged["actor"], logged["target"])


def test_a_subtree_hears_only_of_itself(cast):
    child = create_bench(COMMAND_LINE, name="Child", parent="acme")
    whole, acme = subscribe("a.b"), subscribe("a.b", tenant_id="acme")
    places = [cast.acme.id, child.id, cast.globex.id, cast.root.id, ""]
    for tenant_id in places:
        announce("a.b", tenant_id, {})
        announce("a.bc", tenant_id, {})
    assert [event["tenantId"] or "" for event in heard(whole)] == places
    assert [event["tenantId"] for event in heard(acme)] == places[:2]
    child.delete()
    cast.ada.api.delete("tenants/acme", 204)
    assert list(Webhook.objects.all()) == [whole]


def test_a_change_that_rolls_back_queues_nothing(cast):
    hook = subscribe()
    with transaction.atomic():
        audit.record(COMMAND_LINE, "a.b", cast.acme)
        assert len(heard(hook)) == 1
        transaction.set_rollback(True)
    assert heard(hook) == []


def test_recording_takes_few_statements(cast, django_assert_num_queries, django_assert_max_num_queries):
    hook = subscribe("a.b")
    with django_assert_num_queries(2):
        audit.record(COMMAND_LINE, "c.d", cast.acme)
    # SQLite takes only so many values in one statement.
    with django_assert_max_num_queries(15):
        audit.record_many(COMMAND_LINE, "a.b", [(cast.acme, {"n": n}) for n in range(150)])
    assert sorted(event["data"]["after"]["n"] for event in heard(hook)) == list(range(150))


def test_each_expiry_is_announced_once(committed_cast):
    hook, acme = subscribe("tenant.expired"), Tenant.objects.filter(slug="acme")
    for round_, days in enumerate([1, 3]):
        acme.update(expires_at=timezone.now() + timedelta(days=days))
        announce_expiries()
        assert len(heard(hook)) == round_
        with time_machine.travel(timezone.now() + timedelta(days=days + 1)):
            race(*[announce_expiries] * 3)
            announce_expiries()
        assert [event["data"]["slug"] for event in heard(hook)] == ["acme"] * (round_ + 1)


def test_failures_back_off_for_three_days_and_then_give_up(db):
    hook = subscribe("a.b")
    announce("a.b", "", {})
    start, waits = timezone.now(), []
    with time_machine.travel(start, tick=False) as clock:
        while claimed := attempts.claim(hook.id, 10):
            attempts.settle([Attempt(claimed[0], Outcome("no\0", 500), 0.1)])
            assert attempts.due_receivers() == []
            if moment := Delivery.objects.get().next_attempt_at:
                waits.append(moment - timezone.now())
                clock.move_to(moment)
    assert waits[0] < timedelta(seconds=7)
    assert timedelta(days=3) < sum(waits, timedelta()) < timedelta(days=4)
    assert Delivery.objects.get().state == "failed"


def test_an_attempt_that_outlives_its_lease_does_not_overrule_the_next(db):
    hook = subscribe("a.b")
    announce("a.b", "", {})
    [first] = attempts.claim(hook.id, 10)
    assert attempts.claim(hook.id, 10) == []
    with time_machine.travel(timezone.now() + attempts.LEASE):
        [second] = attempts.claim(hook.id, 10)
    attempts.settle([Attempt(second, Outcome(), 0), Attempt(first, Outcome("late", final=True), 70)])
    assert Delivery.objects.get().state == "delivered"


def test_pruning_keeps_what_is_recent_or_on_its_way(db):
    active, paused = subscribe("a.b"), subscribe("a.b")
    webhooks.update_webhook(COMMAND_LINE, paused.id, paused=True)
    with time_machine.travel(timezone.now() - timedelta(days=31)):
        announce("a.b", "", {"n": "old and sent"})
        Delivery.objects.update(state="delivered", next_attempt_at=None)
        announce("a.b", "", {"n": "old"})
    announce("a.b", "", {"n": "new"})
    pruning.prune()
    assert [[event["data"]["n"] for event in heard(hook)] for hook in (active, paused)] == [["old", "new"], ["new"]]
    Delivery.objects.update(state="delivered", next_attempt_at=None)
    pruning.prune()
    assert [json.loads(payload.body)["data"] for payload in Payload.objects.all()] == [{"n": "new"}]


def test_the_api_shows_the_secret_once_and_the_log_never(cast):
    made = cast.partner.post("webhooks", {"url": URL, "events": ["Member.*", "a.b"], "tenantId": "acme"}, 201)
    path = f"webhooks/{made['id']}"
    assert (made["events"], made["tenantId"]) == (["a.b", "member.*"], cast.acme.id)
    assert unseal(Webhook.objects.get().secret) == made["secret"] != Webhook.objects.get().secret
    assert cast.partner.patch(path, {"url": f"{URL}2"}, 200) == cast.partner.get(path, 200)
    assert "secret" not in cast.partner.rows("webhooks")[0]
    cast.partner.delete(path, 204)
    log = AuditEvent.objects.filter(action__startswith="webhook.")
    assert log.count() == 3
    assert not any(secret in str(list(log.values())) for secret in ("s3cret", made["secret"]))


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"events": []}, "invalid_events"),
        ({"events": ["member"]}, "invalid_events"),
        ({"events": ["*.joined"]}, "invalid_events"),
        ({"tenantId": "nope"}, "unknown_tenant"),
        ({"tenantId": ""}, "unknown_tenant"),
        ({"url": "http://127.0.0.1/"}, "private_address"),
    ],
)
def test_bad_subscriptions(cast, body, code):
    assert refusal(cast.partner.post("webhooks", {"url": URL, **body})) == (400, code)


def test_the_command(cast, command):
    made = command("webhook", "create", URL, "--event", "a.b", "--event", "c.*", "--bench", "acme", "--json")
    assert [(row["events"], row["bench"]) for row in command("webhook", "list", "--json")] == [(["a.b", "c.*"], "acme")]
    changed = command("webhook", "update", made["id"], "--pause", "--json")
    assert (changed["paused"], changed["events"]) == (True, ["a.b", "c.*"])
    assert command("webhook", "rotate-secret", made["id"]) not in ("", made["secret"])
    delivery_id = command("webhook", "test", made["id"])
    for replay in (["replay", delivery_id], ["replay-failed", "--to", made["id"]]):
        Delivery.objects.update(state="failed", next_attempt_at=None, failures=1)
        command("webhook", *replay)
        assert delivery_id in command("webhook", "deliveries", "--state", "pending")
    command("webhook", "delete", made["id"])
    assert not Delivery.objects.exists()


def test_the_pages(cast):
    browser = cast.olga.browser
    form = {"url": URL, "name": "<b>App", "events": "member.*, a.b"}
    assert b"No bench has" in browser.post("/admin/webhooks/new/", form | {"tenant_id": "nope"}).content
    assert b"whsec_" in browser.post("/admin/webhooks/new/", form).content
    page = f"/admin/webhooks/{Webhook.objects.get().id}/"
    browser.post(page, form | {"paused": "on"})
    inspected = browser.post(f"{page}test/", follow=True)
    assert b"the webhook is paused" in inspected.content
    assert b"<b>App" not in inspected.content
    Delivery.objects.update(state="failed", next_attempt_at=None, failures=1)
    assert b"webhook.test" in browser.get("/admin/deliveries/?state=failed").content
    browser.post(inspected.request["PATH_INFO"])
    assert b"webhook.test" not in browser.get("/admin/deliveries/?state=failed").content
    browser.post(f"{page}delete/")
    assert not Webhook.objects.exists()
