"""Real workers, against receivers that these tests start on loopback."""

import socket
import threading
import time
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
import time_machine
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.mail import EmailMultiAlternatives, send_mail
from django.db import connection, transaction
from django.utils import timezone
from standardwebhooks import WebhookVerificationError

from tenancy.authz.actors import COMMAND_LINE
from tenancy.outbox.actions import deliveries, webhooks
from tenancy.outbox.actions.attempts import LEASE
from tenancy.outbox.events import announce, announce_many
from tenancy.outbox.models import Delivery
from tenancy.outbox.senders import connections
from tenancy.outbox.senders.webhooks import post
from tests.support.api import refusal
from tests.support.receivers import self_signed
from tests.support.server import eventually
from workbench.operations.diagnosis import diagnose
from workbench.operations.jobs import JOBS, Job
from workbench.operations.lanes import ATTEMPTS_PER_RECEIVER

LOOPBACK = {"WORKBENCH_WEBHOOK_PRIVATE_HOSTS": "127.0.0.1"}


def subscribe(url, event="a.b"):
    return webhooks.create_webhook(COMMAND_LINE, url=url, events=[event])


def settled(attempts=1):
    """The one delivery, once it has this many attempts behind it."""
    eventually(lambda: len(Delivery.objects.get().history) >= attempts)
    return Delivery.objects.get()


def all_delivered():
    return not Delivery.objects.exclude(state="delivered").exists()


def test_serve_delivers_a_signed_event(committed_cast, twin, receiver):
    twin.start("serve", "--workers", "1", **LOOPBACK)
    api = twin.client(committed_cast.partner_token.secret)
    secret = api.post("/api/webhooks", json={"url": f"{receiver.url}?a=b", "events": ["tenant.*"]}).json()["secret"]
    api.patch("/api/tenants/acme", json={"name": "Acmé 😀"})
    [request] = receiver.wait_for(1)
    event = request.verified(secret)
    assert (request.path, event["type"], event["data"]["after"]) == ("/hook?a=b", "tenant.updated", {"name": "Acmé 😀"})
    eventually(all_delivered)
    assert api.get(f"/api/webhooks/deliveries/{request.id}").json()["history"][0]["status"] == 200


def test_a_killed_worker_loses_nothing(twin, receiver, start_worker):
    secret = subscribe(receiver.url).secret
    receiver.answering.clear()
    announce("a.b", "", {})
    twin.spawn("worker", **LOOPBACK)
    receiver.wait_for(1)
    twin.kill()
    receiver.answering.set()
    with time_machine.travel(timezone.now() + LEASE):
        start_worker()
        first, second = receiver.wait_for(2)
        assert (second.id, second.verified(secret)) == (first.id, first.verified(secret))
        assert (settled().state, settled().attempts) == ("delivered", 2)


def test_a_worker_that_is_asked_to_stop_finishes_its_attempt(twin, receiver):
    subscribe(receiver.url)
    receiver.answering.clear()
    announce("a.b", "", {})
    twin.spawn("worker", **LOOPBACK)
    receiver.wait_for(1)
    threading.Timer(0.5, receiver.answering.set).start()
    twin.stop()
    assert (twin.process.returncode, Delivery.objects.get().state) == (0, "delivered")


def test_several_workers_never_send_the_same_attempt(receiver, start_worker):
    subscribe(receiver.url)
    for _ in range(4):
        start_worker()
    announce_many("a.b", "", ({"n": n} for n in range(200)))
    receiver.wait_for(200)
    eventually(all_delivered)
    assert sorted(request.id for request in receiver.requests) == sorted(Delivery.objects.values_list("id", flat=True))


def test_a_slow_receiver_delays_no_other(start_worker, new_receiver):
    slow, quick = new_receiver(), new_receiver()
    slow.answering.clear()
    subscribe(slow.url, "a.*")
    subscribe(quick.url, "a.c")
    announce_many("a.b", "", [{}] * 50)
    start_worker()
    slow.wait_for(ATTEMPTS_PER_RECEIVER)
    announce_many("a.c", "", [{}] * 30)
    quick.wait_for(30)
    assert len(slow.requests) == ATTEMPTS_PER_RECEIVER


def test_a_failure_is_retried_under_the_same_id_and_can_be_replayed(receiver, start_worker):
    hook = subscribe(receiver.url).webhook
    receiver.status, receiver.headers, receiver.body = 503, {"Retry-After": "600"}, b"busy\0\xff"
    announce("a.b", "", {})
    start_worker()
    delivery = settled()
    assert delivery.history[0]["error"].startswith("Answered 503. busy")
    assert delivery.next_attempt_at > timezone.now() + timedelta(seconds=500)
    assert [finding["level"] for finding in diagnose() if finding["check"] == "Webhooks"] == ["warning"]
    receiver.status = 410
    assert deliveries.replay_failed(COMMAND_LINE, to=hook.id) == 1
    assert settled(2).state == "failed"
    receiver.status = 204
    deliveries.replay(COMMAND_LINE, delivery.id)
    assert settled(3).state == "delivered"
    assert [request.id for request in receiver.requests] == [delivery.id] * 3


def test_a_paused_webhook_gets_its_events_when_resumed(new_receiver, start_worker):
    paused, other = new_receiver(), new_receiver()
    hook = subscribe(paused.url).webhook
    subscribe(other.url)
    webhooks.update_webhook(COMMAND_LINE, hook.id, paused=True)
    announce("a.b", "", {})
    start_worker()
    other.wait_for(1)
    assert hook.deliveries.get().attempts == 0
    webhooks.update_webhook(COMMAND_LINE, hook.id, paused=False)
    paused.wait_for(1)


def test_the_address_is_checked_at_each_attempt(receiver, start_worker, configure):
    subscribe(receiver.url.replace("127.0.0.1", "localhost"))
    configure(webhook_private_hosts=())
    announce("a.b", "", {})
    start_worker()
    assert "WORKBENCH_WEBHOOK_PRIVATE_HOSTS" in settled().history[0]["error"]
    assert receiver.requests == []


def send_test(hook, **options):
    return post(hook, webhooks.send_test(COMMAND_LINE, hook.id), **options)


def test_a_redirect_is_not_followed(db, new_receiver):
    first, second = new_receiver(), new_receiver()
    first.status, first.headers = 307, {"Location": second.url}
    assert send_test(subscribe(first.url).webhook).error == "Answered 307. Redirects are not followed."
    assert second.requests == []


def test_a_receiver_that_trickles_is_cut_off(db, receiver):
    def trickle():
        with listener.accept()[0] as client, pytest.raises(ConnectionError):  # noqa: PT012
            client.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            for _ in range(600):
                client.sendall(b"x")
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        hook = subscribe(f"http://127.0.0.1:{listener.getsockname()[1]}/").webhook
        assert send_test(hook, seconds=0.3).error == "No answer: gave up after 0.3 seconds."


def test_https_needs_a_trusted_certificate(twin, new_receiver, tmp_path):
    receiver = new_receiver(tls=self_signed(tmp_path / "receiver.pem"), keep_alive=True)
    hook, secret = subscribe(receiver.url)
    assert "certificate verify failed" in send_test(hook).error
    assert receiver.requests == []
    announce_many("a.b", "", [{"text": "ü" * 50_000}] * 40)
    twin.spawn("worker", SSL_CERT_FILE=str(tmp_path / "receiver.pem"), **LOOPBACK)
    assert {request.verified(secret)["type"] for request in receiver.wait_for(41)} == {"webhook.test", "a.b"}


def test_https_needs_a_certificate_for_that_very_host(twin, new_receiver, tmp_path):
    receiver = new_receiver(tls=self_signed(tmp_path / "receiver.pem"))
    subscribe(receiver.url.replace("127.0.0.1", "localhost"))
    announce("a.b", "", {})
    twin.spawn("worker", SSL_CERT_FILE=str(tmp_path / "receiver.pem"), **LOOPBACK)
    assert "Hostname mismatch" in settled().history[0]["error"]


def test_a_connection_is_kept_for_its_own_webhook_alone(db, new_receiver):
    receiver = new_receiver(keep_alive=True)
    first, second = subscribe(receiver.url).webhook, subscribe(receiver.url).webhook
    with mock.patch.object(connections, "IDLE_SECONDS", 30):
        assert [send_test(hook).status for hook in (first, first, second)] == [200] * 3
    assert len(receiver.connections) == 2


def test_a_kept_connection_that_the_receiver_closed_costs_no_attempt(db, new_receiver):
    receiver = new_receiver(keep_alive=True)
    hook = subscribe(receiver.url).webhook
    send_test(hook)
    receiver.connections[0].shutdown(socket.SHUT_RDWR)
    assert send_test(hook).status == 200


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("600", 600),
        ("Thu, 31 Jan 2030 12:10:00 GMT", 600),
        ("Thursday, 31-Jan-30 12:10:00 GMT", 600),
        ("Thu Jan 31 12:10:00 2030", 600),
        ("Thu, 31 Jan 2030 11:00:00 GMT", 0),
        ("soon", 0),
        ("-5", 0),
    ],
)
def test_retry_after_is_seconds_or_a_date(db, receiver, header, seconds):
    receiver.status, receiver.headers = 429, {"Retry-After": header}
    with time_machine.travel(datetime(2030, 1, 31, 12, tzinfo=UTC), tick=False):
        assert send_test(subscribe(receiver.url).webhook).retry_after == seconds


def test_the_old_secret_signs_for_a_day_after_a_rotation(db, receiver):
    first = subscribe(receiver.url)
    hook, secret = webhooks.rotate_secret(COMMAND_LINE, first.webhook.id)
    send_test(hook)
    assert receiver.requests[0].verified(first.secret) == receiver.requests[0].verified(secret)
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        send_test(hook)
        assert receiver.requests[1].verified(secret)
        with pytest.raises(WebhookVerificationError):
            receiver.requests[1].verified(first.secret)


def test_secrets_and_waiting_mail_survive_a_change_of_keys(receiver, mail_server, start_worker, configure, command):
    secret = subscribe(receiver.url).secret
    announce("a.b", "", {})
    send_mail("Hello", "Text", None, ["a@example.com"])
    configure(encryption_keys=("new" * 20, *settings.HUB.encryption_keys))
    command("rotate-keys")
    configure(encryption_keys=("new" * 20,))
    mail_server.start()
    start_worker()
    assert receiver.wait_for(1)[0].verified(secret)["type"] == "a.b"
    assert eventually(lambda: mail_server.messages)[0]["Subject"] == "Hello"


@pytest.mark.postgres
def test_the_worker_rides_out_a_lost_connection(receiver, start_worker):
    subscribe(receiver.url)
    receiver.answering.clear()
    announce("a.b", "", {})
    start_worker()
    receiver.wait_for(1)
    connection.cursor().execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    receiver.answering.set()
    assert (settled().state, len(receiver.requests)) == ("delivered", 1)


def test_a_failing_job_stops_no_other(start_worker):
    for key, days in [("old", -1), ("live", 1)]:
        Session.objects.create(session_key=key, expire_date=timezone.now() + timedelta(days=days))
    start_worker([Job(lambda: 1 / 0, timedelta(hours=1)), *JOBS])
    eventually(lambda: Session.objects.count() == 1)
    assert [session.pk for session in Session.objects.all()] == ["live"]


def test_a_slow_job_holds_up_no_frequent_one(start_worker):
    finish, runs = threading.Event(), []
    start_worker([Job(finish.wait, timedelta(hours=1)), Job(lambda: runs.append(1), timedelta(milliseconds=10))])
    eventually(lambda: len(runs) > 3)
    finish.set()


def test_mail_waits_sealed_for_a_server_that_is_down(committed_cast, mail_server, start_worker):
    api = committed_cast.partner
    invite = api.post("tenants/acme/invites", {"email": "new@example.com", "send": True}, 201)
    start_worker()
    delivery = settled()
    assert delivery.state == "pending"
    assert invite["token"] not in str(Delivery.objects.values().get()) + str(api.rows("webhooks/deliveries?to=mail"))
    mail_server.start()
    assert api.post("webhooks/deliveries/replay", {"to": "mail"}, 200) == {"replayed": 1}
    eventually(all_delivered)
    [message] = mail_server.messages
    assert (message["To"], Delivery.objects.get().mail) == ("new@example.com", "")
    assert all(invite["url"] in message.get_body([part]).get_content() for part in ("plain", "html"))
    assert refusal(api.post(f"webhooks/deliveries/{delivery.id}/replay")) == (409, "mail_already_sent")


def test_mail_arrives_whole_unless_its_change_rolls_back(mail_server, start_worker):
    with transaction.atomic():
        send_mail("Never", "", None, ["a@example.com"])
        transaction.set_rollback(True)
    message = EmailMultiAlternatives("Grüße", "Text", to=["a@example.com"], bcc=["b@example.com"], headers={"X-A": "b"})
    message.attach_alternative("<p>Text</p>", "text/html")
    message.attach("a.bin", b"\0\xff", "application/octet-stream")
    message.send()
    mail_server.start()
    start_worker()
    settled()
    [arrived] = mail_server.messages
    assert (arrived["Subject"], arrived["X-A"], arrived["Bcc"]) == ("Grüße", "b", None)
    assert arrived.get_body(["html"]).get_content().strip() == "<p>Text</p>"
    assert [part.get_content() for part in arrived.iter_attachments()] == [b"\0\xff"]


@pytest.mark.parametrize(("reply", "state"), [("550 No such user", "failed"), ("451 Try later", "pending")])
def test_only_a_lasting_refusal_ends_the_retries(mail_server, start_worker, reply, state):
    mail_server.reply = reply
    mail_server.start()
    send_mail("Hello", "", None, ["a@example.com"])
    start_worker()
    assert settled().state == state


def test_a_server_can_leave_mail_to_a_worker(committed_cast, twin, mail_server):
    mail_server.start()
    twin.settings |= {"EMAIL_URL": mail_server.url, "WORKBENCH_BASE_URL": twin.url, "WORKBENCH_WORKER_IN_SERVER": "0"}
    twin.start("serve", "--workers", "1")
    api = twin.client(committed_cast.partner_token.secret)
    api.post("/api/tenants/acme/invites", json={"email": "new@example.com", "send": True})
    twin.stop()
    assert Delivery.objects.get().attempts == 0
    twin.spawn("worker")
    assert eventually(lambda: mail_server.messages)[0]["To"] == "new@example.com"
