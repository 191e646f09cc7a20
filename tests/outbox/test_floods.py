"""One bench's flood of events or mail, beside everyone else's."""

from unittest import mock

import pytest
import time_machine
from django.core.mail import send_mail
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from tenancy.authz.actors import COMMAND_LINE
from tenancy.outbox.actions import attempts, pruning, webhooks
from tenancy.outbox.actions.attempts import Attempt, Outcome
from tenancy.outbox.actions.fan_out import CHUNK, fan_out
from tenancy.outbox.events import announce, announce_many
from tenancy.outbox.mail import mail_of
from tenancy.outbox.models import Backlog, Delivery, Payload, Webhook
from tests.support.racing import race


def subscribe(url="https://app.example.com/hook"):
    return webhooks.create_webhook(COMMAND_LINE, url=url, events=["a.b"]).webhook


def flood(count, tenant_id="tnt_loud"):
    announce_many("a.b", tenant_id, ({"n": n} for n in range(count)))


def fan_all_out():
    while fan_out():
        pass


def attempt_all(hook, outcome):
    attempts.settle([Attempt(delivery, outcome, 0) for delivery in attempts.claim(hook.id, 1000)])


def test_a_change_stores_each_body_once_and_leaves_the_fan_out_to_the_worker(db, django_assert_num_queries):
    hooks = [subscribe() for _ in range(100)]
    with django_assert_num_queries(3):
        announce("a.b", "", {})
    assert (Payload.objects.count(), Delivery.objects.count()) == (1, 0)
    fan_all_out()
    assert sorted(Delivery.objects.values_list("webhook", flat=True)) == sorted(hook.id for hook in hooks)


def test_an_event_goes_to_those_who_subscribed_when_it_happened(db):
    kept, deleted = subscribe(), subscribe()
    flood(20)
    deleted.delete()
    subscribe()
    fan_all_out()
    assert list(Delivery.objects.values_list("webhook", flat=True)) == [kept.id] * 20


def test_deliveries_are_written_only_as_a_webhook_takes_them(db):
    taking, stalled = subscribe(), subscribe()
    flood(3 * CHUNK)
    for _ in range(3):
        fan_all_out()
        attempt_all(taking, Outcome())
    assert (taking.deliveries.count(), stalled.deliveries.count()) == (3 * CHUNK, CHUNK + 1)


def test_a_receiver_that_is_down_piles_up_no_rows_and_misses_nothing(db):
    hook = subscribe()
    flood(2 * CHUNK)
    fan_all_out()
    attempt_all(hook, Outcome("down"))
    assert not fan_out()
    announce("a.b", "tnt_other", {})
    attempts.settle([Attempt(attempts.claim(hook.id, 1, "tnt_loud")[0], Outcome(), 0)])
    with time_machine.travel(hook.created_at, tick=False):
        fan_all_out()
    assert hook.deliveries.filter(tenant_id="tnt_loud").count() == 2 * CHUNK


@pytest.mark.parametrize("dying", ["django.db.models.QuerySet.delete", "tenancy.outbox.models.Backlog.delete"])
def test_a_fan_out_that_is_cut_short_loses_and_repeats_nothing(transactional_db, dying):
    subscribe()
    flood(50)
    with mock.patch(dying, side_effect=SystemExit), pytest.raises(SystemExit):
        fan_all_out()
    race(*[fan_all_out] * 3)
    assert sorted(Delivery.objects.values_list("event", flat=True)) == sorted(
        Payload.objects.values_list("id", flat=True)
    )
    assert not Backlog.objects.exists()


@pytest.mark.parametrize("quiet", ["", "tnt_a", "tnt_z"])
def test_a_flood_of_events_does_not_hold_up_another_bench(receiver, start_worker, quiet):
    subscribe(receiver.url)
    flood(CHUNK)
    fan_all_out()
    announce("a.b", quiet, {"quiet": True})
    start_worker()
    receiver.wait_for(CHUNK + 1)
    quiet_id = Delivery.objects.filter(tenant_id=quiet).get().id
    assert [request.id for request in receiver.requests].index(quiet_id) < CHUNK // 2


def test_a_flood_of_mail_holds_up_neither_sign_in_nor_another_bench(db, mail_server):
    for tenant_id in ["tnt_loud"] * 50 + ["tnt_quiet", ""]:
        with mail_of(tenant_id):
            send_mail("Hello", "", None, ["a@example.com"])
    first = attempts.claim(None, 8)
    second = attempts.claim(None, 8, first[-1].tenant_id)
    assert (first[0].tenant_id, second[0].tenant_id) == ("", "tnt_quiet")


def test_a_benchs_invites_take_its_turn(cast, mail_server):
    cast.partner.post("tenants/acme/invites", {"email": "new@example.com", "send": True}, 201)
    assert Delivery.objects.get().tenant_id == cast.acme.id


def test_only_so_many_that_succeeded_are_kept(db):
    sent, failed = subscribe(), subscribe()
    for _ in range(5):
        announce("a.b", "", {})
    latest = set(sent.deliveries.order_by("-created_at")[:2])
    attempt_all(sent, Outcome())
    attempt_all(failed, Outcome("no", final=True))
    pruning.trim(most=4)
    assert (set(sent.deliveries.all()), failed.deliveries.count()) == (latest, 5)


def test_stored_deliveries_keep_their_bodies(transactional_db):
    latest = MigrationExecutor(connection).loader.graph.leaf_nodes("outbox")
    past = MigrationExecutor(connection).migrate([("outbox", "0001_initial")]).apps
    try:
        hook = past.get_model("outbox.Webhook").objects.create(url="https://app.example.com", events="*", secret="")
        for id_, webhook in {"msg_event": hook, "msg_mail": None}.items():
            past.get_model("outbox.Delivery").objects.create(
                id=id_, webhook=webhook, payload=f'{{"é":"{id_}"}}', state="failed", attempts=1, failures=1
            )
    finally:
        MigrationExecutor(connection).migrate(latest)
    assert [row.payload for row in Delivery.objects.order_by("id")] == ['{"é":"msg_event"}', '{"é":"msg_mail"}']
    assert Webhook.objects.get().status == "failing"
