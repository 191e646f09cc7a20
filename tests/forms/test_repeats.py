"""One rendering of a form acts once, and its repeats lead to the same result."""

from copy import deepcopy
from datetime import timedelta
from functools import partial

import pytest
from allauth.mfa.models import Authenticator
from django.core import mail
from django.db.models import F
from django.test import Client

from tenancy import idempotency
from tenancy.models import KeptResult, Tenant, Token, User
from tests.support.cast import PASSWORD
from tests.support.forms import alerts, form_in, open_form, soup
from tests.support.mfa import code, give_factor
from tests.support.racing import race
from tests.support.signup import mailed_path, sign_in, sign_up

NEW_TOKEN = "/account/tokens/new/"
# A browser that gives up on the first answer may or may not have taken its cookies.
either_way = pytest.mark.parametrize("heard", [True, False], ids=["first answer heard", "first answer lost"])


def browser():
    return Client(enforce_csrf_checks=True)


def copy_of(client):
    other = browser()
    other.cookies = deepcopy(client.cookies)
    return other


def click_twice(form, typed, heard):
    """Returns the page at which the second click ends."""
    first = form.submit(typed, form.client if heard else copy_of(form.client))
    second = form.submit(typed)
    assert (first.status_code, second.status_code, second["Location"]) == (302, 302, first["Location"])
    page = form.client.get(second["Location"], follow=True)
    assert (page.status_code, alerts(page)) == (200, [])
    return page


def signed_in(client):
    return client.get("/api/me").status_code == 200


def secret_on(response):
    return soup(response).select_one(".wb-copy input")["value"]


@pytest.fixture
def open_signup(cast, configure):
    configure(signup_open=True)


@either_way
def test_signup(open_signup, heard):
    click_twice(open_form(browser(), "/accounts/signup/"), {"email": "new@example.com", "password1": PASSWORD}, heard)
    assert (User.objects.filter(email="new@example.com").count(), len(mail.outbox)) == (1, 1)


def test_a_signup_can_be_corrected_after_going_back(open_signup):
    form = open_form(browser(), "/accounts/signup/")
    for address in ["nwe@example.com", "new@example.com", "new@example.com"]:
        form.submit({"email": address, "password1": PASSWORD})
    assert [message.to for message in mail.outbox] == [["nwe@example.com"], ["new@example.com"]]


@either_way
def test_confirm(open_signup, heard):
    sign_up(client := Client(), "new@example.com")
    click_twice(form := open_form(copy_of(client), mailed_path("new@example.com")), {}, heard)
    assert signed_in(form.client)


@either_way
def test_the_two_step_prompt(cast, heard):
    give_factor(cast.cy)
    sign_in(client := Client(), cast.cy.email)
    click_twice(form := open_form(copy_of(client), "/accounts/2fa/authenticate/"), {"code": code()}, heard)
    assert signed_in(form.client)


@either_way
def test_turning_two_step_on(cast, heard):
    sign_in(client := Client(), cast.cy.email)
    client.post("/accounts/reauthenticate/", {"password": PASSWORD})
    page = (client := copy_of(client)).get("/accounts/2fa/totp/activate/")
    last = click_twice(form_in(client, page), {"code": code(page.context["form"].secret)}, heard)
    assert last.context["unused_codes"]
    assert (signed_in(client), Authenticator.objects.filter(type="totp").count()) == (True, 1)


def test_another_browser_is_not_signed_in_by_a_repeat(cast):
    give_factor(cast.cy)
    sign_in(client := Client(), cast.cy.email)
    form, typed = open_form(client, "/accounts/2fa/authenticate/"), {"code": code()}
    form.submit(typed)
    (other := Client()).get("/accounts/login/")
    form.submit(typed, other)
    assert not signed_in(other)


def test_clicks_that_race_make_one_token_and_all_show_it(committed_cast):
    form = open_form(committed_cast.cy.browser, NEW_TOKEN)
    pages = race(*(partial(form.submit, {"name": "Raced"}, copy_of(form.client)) for _ in range(4)))
    assert (len(set(map(secret_on, pages))), Token.objects.filter(name="Raced").count()) == (1, 1)


def test_two_renderings_act_twice(cast):
    for _ in range(2):
        open_form(cast.cy.browser, NEW_TOKEN).submit({"name": "Same"})
    assert Token.objects.filter(name="Same").count() == 2


def test_a_rendering_sent_with_other_values_asks_first(cast):
    form = open_form(cast.olga.browser, "/admin/tenants/new/")
    form.submit({"name": "Frist"})
    asked = form.submit({"name": "First"})
    assert "sent once already" in alerts(asked)[0]
    assert not Tenant.objects.filter(name="First").exists()
    assert form_in(form.client, asked).submit()["Location"] == "/t/first/"


def test_a_refusal_does_not_spend_the_rendering(cast):
    form = open_form(cast.olga.browser, "/admin/tenants/new/")
    assert alerts(form.submit({"name": "New", "slug": "acme"}))
    assert form.submit({"name": "New", "slug": "new"})["Location"] == "/t/new/"


def test_a_kept_secret_is_sealed_and_has_an_owner(cast, configure):
    configure(allow_plaintext_secrets=True)
    open_form(cast.cy.browser, NEW_TOKEN).submit({"name": "Mine"})
    [kept] = cast.cy.user.kept_results.all()
    assert kept.answer.startswith("fernet:")


def test_a_secret_is_not_shown_again_to_someone_who_lost_the_right(cast):
    form = open_form(cast.ben.browser, "/t/acme/invites/new/")
    link = secret_on(form.submit())
    cast.ada.api.patch(f"tenants/acme/members/{cast.ben.membership(cast.acme).id}", {"role": "member"}, 200)
    again = form.submit()
    assert (again.status_code, link in again.text) == (403, False)


def test_a_secret_is_not_shown_again_once_its_session_has_ended(cast):
    form = open_form(cast.cy.browser, NEW_TOKEN)
    form.submit({"name": "Mine"})
    form.client.session.flush()
    assert form.submit({"name": "Mine"})["Location"].startswith("/accounts/login/")


def test_a_reload_after_an_hour_neither_shows_the_secret_nor_makes_another(cast):
    form = open_form(cast.cy.browser, NEW_TOKEN)
    form.submit({"name": "Mine"})
    KeptResult.objects.update(created_at=F("created_at") - timedelta(hours=1))
    assert alerts(form.submit({"name": "Mine"})) == ["This was done already, and its result is no longer kept."]
    idempotency.prune()
    assert (KeptResult.objects.get().answer, Token.objects.filter(name="Mine").count()) == ("", 1)
