"""What the hub holds about one person."""

import json

from allauth.account.models import EmailAddress

from tenancy.models import AuditEvent
from tests.support.api import Api, refusal
from tests.support.files import downloaded
from tests.support.mfa import SECRET, give_factor
from tests.support.rooms import Launch, text, texts
from tests.support.sso import confined


def test_their_own_holds_what_they_wrote_and_nobody_elses_words(cast, signed_in):
    launch = Launch(cast)
    launch.say("Ada's words")
    cast.dee.api.post(f"{launch.own}/messages", text("Dee's words"), 201)
    data = json.loads(downloaded(signed_in(cast.dee).api.get("me/export")))
    assert texts(data["messages"]) == ["Dee's words"]
    assert {row["name"] for row in data["memberships"]} == {"Acme", "Globex", "Launch"}
    assert data["account"]["email"] == cast.dee.email


def test_nobody_else_gets_their_messages(cast, command):
    Launch(cast).say("The launch code")
    exports = [
        downloaded(cast.partner.get(f"users/{cast.ada.id}/export")),
        downloaded(cast.olga.browser.get(f"/admin/accounts/{cast.ada.id}/export/")),
        command("user", "export", cast.ada.email),
    ]
    for data in map(json.loads, exports):
        assert data["account"]["id"] == cast.ada.id
        assert "launch code" not in str(data)
    assert AuditEvent.objects.filter(action="user.exported").count() == 3


def test_their_own_takes_a_recent_sign_in_and_never_a_token(cast):
    delegated = cast.partner.post(f"users/{cast.cy.id}/tokens", {"name": "Ours", "conversations": True}, 201)
    assert refusal(Api(delegated["token"]).get("me/export")) == (403, "session_required")
    assert refusal(cast.cy.api.get("me/export")) == (403, "session_required")
    assert refusal(cast.cy.session.get("me/export")) == (403, "reauthentication_required")


def test_a_benchs_provider_cannot_fetch_it(cast, okta):
    assert refusal(confined(cast.cy).api.get("me/export")) == (403, "out_of_reach")


def test_it_holds_no_secret_and_no_other_persons_address(cast, signed_in):
    browser = signed_in(cast.cy, REMOTE_ADDR="203.0.113.7")
    browser.api.patch("me", {"name": "Cyrus"}, 200)
    give_factor(cast.cy)
    member = cast.cy.membership(cast.acme).id
    signed_in(cast.ada, REMOTE_ADDR="203.0.113.8").api.patch(f"tenants/acme/members/{member}", {"role": "admin"}, 200)
    cast.olga.session.post("tenants/acme/view-as", {"principalId": member, "reason": "Ticket 7"}, 200)
    secrets = [cast.cy.token[-8:], SECRET, cast.cy.user.password, browser.session.session_key]
    data = json.loads(downloaded(browser.get("/account/profile/export/")))
    assert {"user.updated", "member.updated", "member.viewing_started"} <= {e["action"] for e in data["auditEvents"]}
    assert "203.0.113.7" in {event["ip"] for event in data["auditEvents"]}
    assert [each for each in [*secrets, cast.ada.email, cast.olga.email, "203.0.113.8"] if each in str(data)] == []


def test_an_address_that_nobody_proved_fetches_no_benchs_records(cast, signed_in, configure):
    configure(allow_unverified_emails=True)
    cast.ada.api.post("tenants/acme/invites", {"email": cast.nia.email}, 201)
    browser = signed_in(cast.nia)
    assert len(json.loads(downloaded(browser.api.get("me/export")))["invites"]) == 1
    EmailAddress.objects.filter(user=cast.nia.user).update(verified=False)
    assert json.loads(downloaded(browser.api.get("me/export")))["invites"] == []
