"""What an operator is told when mail or webhooks do not get through."""

import pytest
from django.core.mail import send_mail
from django.core.management import CommandError

from tenancy.authz.actors import COMMAND_LINE
from tenancy.outbox.actions import attempts, deliveries, webhooks
from tenancy.outbox.actions.attempts import Attempt, Outcome
from tenancy.outbox.events import announce
from tenancy.outbox.models import Delivery
from tenancy.outbox.senders import mail
from tests.support.api import refusal
from workbench.operations.diagnosis import diagnose


def finding(check):
    return next(one for one in diagnose() if one["check"] == check)


def send_waiting_mail():
    attempts.settle([Attempt(delivery, mail.send(delivery), 0) for delivery in attempts.claim(None, 8)])


def attempt(hook, outcome):
    attempts.settle([Attempt(delivery, outcome, 0) for delivery in attempts.claim(hook.id, 1)])


@pytest.fixture
def hook(db):
    return webhooks.create_webhook(COMMAND_LINE, url="https://app.example.com/hook", events=["a.b"]).webhook


@pytest.mark.parametrize("reply", ["550 Relaying denied", "554 Blocked", "451 Later"])
def test_refused_mail_shows_with_the_servers_words_and_a_link(cast, mail_server, command, reply):
    mail_server.reply = reply
    mail_server.start()
    send_mail("Hello", "", None, ["a@example.com"])
    assert finding("Mail")["level"] == "ok"
    send_waiting_mail()
    assert finding("Mail")["level"] == "warning"
    for shown in (command("doctor"), cast.olga.browser.get("/admin/").content.decode()):
        assert f"answered {reply[:3]}. {reply[4:]}" in shown
        assert f"/admin/deliveries/{Delivery.objects.get().id}/" in shown


def test_a_webhook_that_gave_up_shows_until_it_is_replayed(hook):
    announce("a.b", "", {})
    attempt(hook, Outcome("Answered 410. Gone", 410, final=True))
    assert "1 gave up. The latest, to app.example.com: Answered 410. Gone" in finding("Webhooks")["message"]
    deliveries.replay_failed(COMMAND_LINE, to=hook.id)
    attempt(hook, Outcome())
    assert (finding("Webhooks")["level"], webhooks.webhook(COMMAND_LINE, hook.id).status) == ("ok", "active")


@pytest.mark.parametrize("outcomes", [[Outcome("no")], [Outcome("no", final=True)], [Outcome("no"), Outcome()]])
def test_a_webhook_whose_attempts_fail_is_never_active(cast, hook, outcomes):
    for outcome in outcomes:
        announce("a.b", "", {})
        attempt(hook, outcome)
    announce("a.b", "", {})
    assert cast.partner.get(f"webhooks/{hook.id}", 200)["status"] == "failing"
    page = cast.olga.browser.get("/admin/webhooks/").content
    assert (b"Failing" in page, b">Active<" in page) == (True, False)


def test_a_test_mail_by_page_api_and_command(cast, mail_server, command):
    mail_server.start()
    cast.olga.browser.post("/admin/deliveries/mail/test/", {"to": "page@example.com"})
    cast.partner.post("mail/test", {"to": "api@example.com"}, 201)
    send_waiting_mail()
    assert command("mail", "test", "command@example.com", "--json")["state"] == "delivered"
    arrived = {message["To"] for message in mail_server.messages}
    assert arrived == {row["to"] for row in command("mail", "list", "--json")}
    assert arrived == {f"{way}@example.com" for way in ("page", "api", "command")}


def test_the_command_fails_with_the_servers_words(db, mail_server, command):
    mail_server.reply = "550 Relaying denied"
    mail_server.start()
    with pytest.raises(CommandError, match=r"550\. Relaying denied"):
        command("mail", "test", "a@example.com")


@pytest.mark.parametrize("to", ["", "nobody", "a@example.com\nBcc: b@example.com"])
def test_a_test_mail_needs_an_address(cast, to):
    assert refusal(cast.partner.post("mail/test", {"to": to})) == (400, "invalid_email")
