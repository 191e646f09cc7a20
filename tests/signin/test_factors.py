import re

import pytest
from allauth.mfa.models import Authenticator
from allauth.usersessions.models import UserSession
from django.conf import settings
from django.contrib.auth.hashers import Argon2PasswordHasher
from django.contrib.sessions.models import Session
from django.core import mail
from django.test import Client
from playwright.sync_api import expect

from accesspolicy.signin.second_factors import prune
from tenancy.models import AuditEvent, User
from tests.support.api import Api
from tests.support.cast import PASSWORD
from tests.support.mfa import code, give_factor
from tests.support.signup import mailed_path, roles, sign_in

SECOND_STEP = "/accounts/2fa/authenticate/"


def signed_in(client):
    return client.get("/api/me").status_code == 200


def new_session(person):
    client = Client()
    sign_in(client, person.email)
    return client


def enrol(client):
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    secret = client.get("/accounts/2fa/totp/activate/").context["form"].secret
    page = client.post("/accounts/2fa/totp/activate/", {"code": code(secret)}, follow=True)
    return secret, page.context["unused_codes"]


def test_an_app_and_its_recovery_codes(committed_cast):
    cy = committed_cast.cy
    here, earlier = new_session(cy), new_session(cy)
    secret, recovery_codes = enrol(here)
    assert (signed_in(here), signed_in(earlier)) == (True, False)
    stored = {row.type: row.data for row in Authenticator.objects.all()}
    assert stored["totp"]["secret"][:7] == stored["recovery_codes"]["seed"][:7] == "fernet:"
    for proof in (code(secret, step=1), recovery_codes[0]):
        for first_use in (True, False):
            client = new_session(cy)
            assert not signed_in(client)
            client.post(SECOND_STEP, {"code": proof})
            assert signed_in(client) == first_use
    here.post("/accounts/2fa/totp/deactivate/")
    assert signed_in(new_session(cy))
    logged = set(AuditEvent.objects.filter(target_id=cy.id).values_list("action", flat=True))
    assert {"user.mfa_added", "user.mfa_removed"} <= logged


def test_factors_survive_a_change_of_keys(cast, configure, command):
    secret, recovery_codes = enrol(new_session(cast.cy))
    configure(encryption_keys=("new" * 20, *settings.HUB.encryption_keys))
    command("rotate-keys")
    configure(encryption_keys=("new" * 20,))
    for proof in (code(secret, step=1), recovery_codes[0]):
        client = new_session(cast.cy)
        client.post(SECOND_STEP, {"code": proof})
        assert signed_in(client)


def test_a_password_reset_does_not_skip_the_second_step(cast, command):
    give_factor(cast.cy)
    client = Client()
    client.post("/accounts/password/reset/", {"email": cast.cy.email})
    form = client.get(mailed_path(cast.cy.email))["Location"]
    assert client.post(form, {"password1": PASSWORD, "password2": PASSWORD})["Location"] == SECOND_STEP
    assert not signed_in(client)
    command("user", "reset-mfa", cast.cy.email)
    assert signed_in(new_session(cast.cy))


@pytest.fixture
def invite(cast):
    give_factor(cast.nia)
    return cast.ada.api.post("tenants/acme/invites", {}, 201)["token"]


def test_an_invite_survives_the_second_step(cast, invite):
    client = Client()
    client.get(f"/invite/{invite}/")
    sign_in(client, cast.nia.email)
    assert roles(cast.nia.api) == {}
    assert client.post(SECOND_STEP, {"code": code()})["Location"] == "/t/acme/"
    assert roles(cast.nia.api) == {"acme": "member"}


def test_an_apps_invite_survives_it_too(cast, invite):
    login = {"email": cast.nia.email, "password": PASSWORD}
    pending = Api(headers={"X-Invite-Token": invite}).post("auth/app/v1/auth/login", login, 401)
    app = Api(headers={"X-Session-Token": pending["meta"]["session_token"]})
    app.get("me", 401)
    app.post("auth/app/v1/auth/2fa/authenticate", {"code": code()}, 200)
    assert roles(cast.nia.api) == {"acme": "member"}


def test_the_session_list(cast):
    here, there, other_person = new_session(cast.cy), new_session(cast.cy), new_session(cast.ada)
    assert len(here.get("/accounts/sessions/").context["sessions"]) == 2
    here.post("/accounts/sessions/")
    assert [signed_in(client) for client in (here, there, other_person)] == [True, False, True]
    Session.objects.filter(pk=here.session.session_key).delete()
    prune()
    assert [session.user_id for session in UserSession.objects.all()] == [cast.ada.id]


def test_signing_in_costs_no_more_with_many_sessions(cast, django_assert_max_num_queries):
    new_session(cast.cy)
    with django_assert_max_num_queries(1000) as first:
        new_session(cast.cy)
    count = len(first)
    for _ in range(3):
        new_session(cast.cy)
    with django_assert_max_num_queries(count):
        new_session(cast.cy)


def test_a_person_with_no_password_can_manage_and_delete_their_account(cast):
    cast.nia.user.set_unusable_password()
    cast.nia.user.save()
    browser = cast.nia.browser
    asked = browser.get("/account/profile/delete/", follow=True).redirect_chain[-1][0]
    form = browser.post(asked, {"recipient": cast.nia.email})["Location"]
    mailed = re.search(r"^[A-Z0-9-]{6,}$", mail.outbox[-1].body, re.MULTILINE)[0]
    assert browser.post(form, {"code": mailed})["Location"] == "/account/profile/delete/"
    assert b"You have no password" in browser.get("/accounts/password/change/", follow=True).content
    assert browser.get("/accounts/2fa/totp/activate/").status_code == 200
    browser.post("/accounts/email/", {"email": "other@example.com", "action_add": ""})
    assert mail.outbox[-1].to == ["other@example.com"]
    browser.post("/account/profile/delete/")
    assert not User.objects.filter(id=cast.nia.id).exists()


def test_a_passkey_in_a_real_browser(committed_cast, twin, new_browser):
    cy = committed_cast.cy
    User.objects.filter(id=cy.id).update(password=Argon2PasswordHasher().encode(PASSWORD, "a salt of some length"))
    twin.start("serve", "--workers", "1")
    twin.url = twin.url.replace("127.0.0.1", "localhost")
    page = new_browser(twin)
    devtools = page.context.new_cdp_session(page)
    devtools.send("WebAuthn.enable")
    abilities = {"hasResidentKey": True, "hasUserVerification": True, "isUserVerified": True}
    devtools.send(
        "WebAuthn.addVirtualAuthenticator", {"options": {"protocol": "ctap2", "transport": "internal", **abilities}}
    )

    def press(name):
        page.get_by_role("button", name=name, exact=True).click()

    def start_over():
        page.context.clear_cookies()
        page.goto("/accounts/login/")

    def give_password():
        page.fill("[name=login]", cy.email)
        page.fill("[name=password]", PASSWORD)
        press("Sign in")

    start_over()
    press("Sign in with a passkey")
    expect(page.get_by_text("No passkey was used")).to_be_visible()
    give_password()
    page.goto("/accounts/2fa/webauthn/add/")
    page.fill("[name=password]", PASSWORD)
    press("Confirm")
    page.check("[name=passwordless]")
    press("Add passkey")
    expect(page.locator(".wb-codes li")).to_have_count(10)

    start_over()
    give_password()
    press("Use a passkey")
    page.wait_for_url("**/t/acme/")

    start_over()
    press("Sign in with a passkey")
    page.wait_for_url("**/t/acme/")
    page.goto("/accounts/2fa/webauthn/reauthenticate/?next=/accounts/2fa/webauthn/")
    press("Use a passkey")
    page.get_by_role("link", name="Remove").click()
    press("Remove passkey")
    expect(page.get_by_text("Removed the passkey")).to_be_visible()
    assert not Authenticator.objects.exists()
