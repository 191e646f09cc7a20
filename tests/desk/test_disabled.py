"""A disabled account is out by every way.

`mark` only sets the flag, so that these tests hold the gate to it, and not the action that also ends sessions.
"""

import pytest
from authlib.integrations.base_client import OAuthError
from django.core import mail

from tenancy.models import User
from tests.support.api import Api, refusal
from tests.support.apps import Product, api_with
from tests.support.cast import PASSWORD
from tests.support.rooms import Launch
from tests.support.scim import Provider
from tests.support.sso import Browser, confined, page_of
from tests.support.streams import CLOSED, Stream, bearer

CHECK = {"action": "read", "resource": "members"}


def mark(person):
    User.objects.filter(id=person.id).update(disabled=True)


def set_disabled(cast, person, disabled=True):
    cast.partner.patch(f"users/{person.id}", {"disabled": disabled}, 200)


def test_no_credential_of_theirs_works(cast, okta, signed_in):
    login = Api().post("auth/app/v1/auth/login", {"email": cast.cy.email, "password": PASSWORD}, 200)
    ways = {
        "token": cast.cy.api,
        "partner's token": Api(cast.partner.post(f"users/{cast.cy.id}/tokens", {"name": "Ours"}, 201)["token"]),
        "cookie": signed_in(cast.cy).api,
        "session token": Api(headers={"X-Session-Token": login["meta"]["session_token"]}),
        "provider's session": confined(cast.cy).api,
        "app's token": api_with(Product().sign_in(cast.cy)),
    }
    assert {api.get("tenants/acme/members").status_code for api in ways.values()} == {200}
    mark(cast.cy)
    statuses = {way: api.get("tenants/acme/members").status_code for way, api in ways.items()}
    assert statuses == dict.fromkeys(ways, 401)


def test_pages_ask_them_to_sign_in(cast, okta):
    browsers = [cast.cy.browser, confined(cast.cy)]
    mark(cast.cy)
    for path in ["/t/acme/", "/account/profile/", "/accounts/email/"]:
        assert {browser.get(path)["Location"].partition("?")[0] for browser in browsers} == {"/accounts/login/"}


def test_an_app_cannot_refresh(cast):
    product = Product()
    tokens = product.sign_in(cast.cy)
    mark(cast.cy)
    with pytest.raises(OAuthError, match="invalid_grant"):
        product.refresh(tokens)


def test_they_cannot_sign_in_by_password(cast):
    mark(cast.cy)
    browser = Browser()
    assert page_of(browser.by_password(cast.cy)) == "/accounts/inactive/"
    assert Api().post("auth/app/v1/auth/login", {"email": cast.cy.email, "password": PASSWORD}).status_code == 401
    assert browser.address is None


def test_they_cannot_sign_in_through_a_provider(cast, okta):
    confined(cast.cy)
    mark(cast.cy)
    assert "This account is disabled" in Browser().through(cast.cy.email).text


def test_they_get_no_password_link(cast):
    mark(cast.cy)
    Browser().post("/accounts/password/reset/", {"email": cast.cy.email})
    assert refusal(cast.partner.post(f"users/{cast.cy.id}/password-reset")) == (409, "account_disabled")
    assert not [message for message in mail.outbox if "/reset/key/" in message.body]


def test_checks_about_them_deny(cast):
    launch = Launch(cast)
    questions = [
        {**CHECK, "userId": cast.dee.id},
        {**CHECK, "principalId": cast.dee.membership(cast.acme).id},
        {"action": "read", "resource": f"workbench:{launch.id}", "userId": cast.dee.id},
    ]

    def answers():
        return {cast.partner.post("tenants/acme/check", question, 200)["allowed"] for question in questions}

    assert answers() == {True}
    mark(cast.dee)
    assert answers() == {False}


def test_the_real_server_closes_their_stream_and_its_shortcuts(committed_cast, twin):
    cast, launch = committed_cast, Launch(committed_cast)
    twin.start("serve", "--workers", "1")
    cookie = {"Cookie": f"sessionid={cast.gia.browser.session.session_key}"}
    with twin.client() as client:
        streams = [Stream(client, launch.guest, headers) for headers in (bearer(cast.gia), cookie)]

        def statuses():
            return {client.get("/api/me/principals", headers=each).status_code for each in (bearer(cast.gia), cookie)}

        assert statuses() == {200}
        mark(cast.gia)
        launch.say("After she went")
        assert statuses() == {401}
        assert [stream.next().kind for stream in streams] == [CLOSED, CLOSED]


def test_what_they_hold_for_a_bench_pauses_until_they_are_enabled(cast):
    agent = Api(cast.ada.session.post("tenants/acme/agents", {"name": "Hers"}, 201)["token"])
    directory = Provider(cast.acme, cast.ada)
    invite = cast.ada.api.post("tenants/acme/invites", {}, 201)

    def state():
        [listed] = [row for row in cast.partner.rows("tenants/acme/invites") if row["id"] == invite["id"]]
        scim = directory.client.get("/scim/v2/Users")
        return agent.get("tenants/acme").status_code, scim.status_code, listed["status"]

    set_disabled(cast, cast.ada)
    assert state() == (401, 401, "paused")
    set_disabled(cast, cast.ada, False)
    assert state() == (200, 200, "pending")
    cast.ada.api.get("me", 200)


@pytest.mark.parametrize("lifted_first", ["suspension", "disabling"])
def test_a_shown_token_waits_for_both_a_suspension_and_a_disabling_to_end(cast, lifted_first):
    agent = Api(cast.ben.session.post("tenants/acme/agents", {"name": "His"}, 201)["token"])
    member = f"tenants/acme/members/{cast.ben.membership(cast.acme).id}"
    cast.ada.api.patch(member, {"status": "suspended"}, 200)
    set_disabled(cast, cast.ben)
    lifts = {
        "suspension": lambda: cast.ada.api.patch(member, {"status": "active"}, 200),
        "disabling": lambda: set_disabled(cast, cast.ben, False),
    }
    lifts.pop(lifted_first)()
    agent.get("tenants/acme", 401)
    lifts.popitem()[1]()
    agent.get("tenants/acme", 200)
