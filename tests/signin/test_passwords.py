import pytest
from django.core import mail
from django.test import Client
from django.utils import timezone

from tenancy.models import User
from tests.support.api import Api
from tests.support.cast import PASSWORD, Person
from tests.support.signup import mailed_path, sign_in

NEW = "quite another passphrase"


def reset_on_the_page(client, address):
    """Returns the form, and the page that follows it."""
    client.post("/accounts/password/reset/", {"email": address})
    form = client.get(mailed_path(address), follow=True)
    return form, client.post(form.request["PATH_INFO"], {"password1": NEW, "password2": NEW}, follow=True)


def reset_in_an_app(address):
    Api().post("auth/app/v1/auth/password/request", {"email": address}, 200)
    return Api().post("auth/app/v1/auth/password/reset", {"key": mailed_path(address).split("/")[-2], "password": NEW})


def attempt(address, password):
    answer = Api().post("auth/app/v1/auth/login", {"email": address, "password": password})
    return answer.json()["errors"][0]["code"] if answer.status_code == 400 else answer.status_code


def test_a_reset_revokes_personal_tokens_and_says_so(cast):
    cast.cy.api.get("me", 200)
    form, after = reset_on_the_page(Client(), cast.cy.email)
    assert "revokes your personal tokens" in form.text
    assert "Your personal token was revoked." in after.text
    cast.cy.api.get("me", 401)


def test_a_reset_in_an_app_revokes_them_too(cast):
    cast.cy.api.get("me", 200)
    assert reset_in_an_app(cast.cy.email).status_code == 200
    cast.cy.api.get("me", 401)


@pytest.mark.parametrize(("has_signed_in", "status"), [(True, 401), (False, 200)])
def test_a_reset_revokes_a_partners_token_for_someone_who_has_signed_in(cast, has_signed_in, status):
    partners = Api(cast.partner.post(f"users/{cast.cy.id}/tokens", {"name": "Backend"}, 201)["token"])
    User.objects.filter(id=cast.cy.id).update(last_login=timezone.now() if has_signed_in else None)
    reset_in_an_app(cast.cy.email)
    partners.get("me", status)


def test_a_reset_leaves_other_peoples_tokens(cast):
    cast.ada.api.get("me", 200)
    reset_in_an_app(cast.cy.email)
    cast.ada.api.get("me", 200)


def test_a_reset_says_that_agents_tokens_stay(cast):
    agent = cast.ada.session.post("tenants/acme/agents", {"name": "Builder", "role": "member"}, 201)
    assert "tokens that you made still work (1)" in reset_on_the_page(Client(), cast.ada.email)[1].text
    Api(agent["token"]).get("tenants/acme", 200)


@pytest.mark.parametrize(("choice", "status"), [({}, 200), ({"revoke_tokens": "on"}, 401)])
def test_a_change_of_password_offers_to_revoke_them(cast, choice, status):
    cast.cy.api.get("me", 200)
    assert "Also revoke my personal token" in cast.cy.browser.get("/accounts/password/change/").text
    fields = {"oldpassword": PASSWORD, "password1": NEW, "password2": NEW}
    assert cast.cy.browser.post("/accounts/password/change/", fields | choice).status_code == 302
    cast.cy.api.get("me", status)


@pytest.mark.parametrize(("revoke", "status"), [(False, 200), (True, 401)])
def test_an_app_chooses_too(cast, revoke, status):
    cast.cy.api.get("me", 200)
    body = {"current_password": PASSWORD, "new_password": NEW, "revoke_tokens": revoke}
    cast.cy.session.post("auth/browser/v1/account/password/change", body, 200)
    cast.cy.api.get("me", status)


def test_the_reset_link_of_an_account_made_for_someone_verifies_and_signs_in(cast):
    cast.partner.post("users", {"email": "new@example.com"}, 201)
    client = Client()
    reset_on_the_page(client, "new@example.com")
    assert Api(client=client).get("me", 200)["emailVerified"] is True
    assert not any("Verify" in message.subject for message in mail.outbox)


def test_it_does_so_in_an_app(cast):
    cast.partner.post("users", {"email": "new@example.com"}, 201)
    assert reset_in_an_app("new@example.com").status_code == 200
    assert User.objects.get(email="new@example.com").email_verified


def test_an_office_signs_in_from_one_address(cast):
    people = [Person.create(f"clerk{number}") for number in range(32)]
    assert {attempt(person.email, PASSWORD) for person in people} == {200}
    assert {sign_in(Client(), person.email).wsgi_request.user.is_authenticated for person in people} == {True}


def test_ten_failures_stop_an_ip_address_whatever_succeeds_between_them(cast, time_machine):
    time_machine.move_to(cast.cy.user.created_at, tick=False)
    for number in range(10):
        assert attempt(cast.cy.email, PASSWORD) == 200
        assert attempt(f"guess{number}@example.com", NEW) == "email_password_mismatch"
    assert attempt(cast.cy.email, PASSWORD) == "too_many_login_attempts"


def test_five_failures_stop_an_account_and_no_other(cast):
    assert {attempt(cast.cy.email, NEW) for _ in range(5)} == {"email_password_mismatch"}
    assert (attempt(cast.cy.email, PASSWORD), attempt(cast.ada.email, PASSWORD)) == ("too_many_login_attempts", 200)
