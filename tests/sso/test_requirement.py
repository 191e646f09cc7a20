"""Who must come through the provider, on every way in."""

from datetime import timedelta

import pytest
import time_machine
from allauth.account.models import EmailAddress
from django.utils import timezone

from tenancy.authz.gate import ask_about
from tenancy.models import AuditEvent, Tenant
from tests.support.api import Api, refusal
from tests.support.apps import Product, api_with
from tests.support.cast import Person
from tests.support.mfa import give_factor
from tests.support.sso import NEW, Browser, confined, connect, hold_domain, oidc
from tests.support.usage import child

ACME, RULE, REQUIRED = "tenants/acme", "tenants/acme/sso-requirement", (403, "sso_required")


def require(cast, **more):
    return cast.partner.put(RULE, {"required": True, **more}, 200)


@pytest.fixture
def required(cast, okta):
    give_factor(cast.ada)
    require(cast)


def test_it_needs_an_active_connection(cast):
    give_factor(cast.ada)
    assert refusal(cast.ada.api.put(RULE, {"required": True})) == (409, "no_active_connection")


def test_it_needs_an_owner_who_can_get_in_without_it(cast, okta):
    assert refusal(cast.ada.api.put(RULE, {"required": True})) == (409, "no_fallback_owner")


def test_the_last_active_connection_stays(cast, okta, required):
    path = f"{ACME}/sso-connections/{okta.id}"
    for method, body in ("DELETE", None), ("PATCH", {"state": "disabled"}), ("PATCH", {"issuer": f"{okta.issuer}/2"}):
        assert refusal(cast.partner.call(method, path, body)) == (409, "last_connection")


def test_it_binds_sessions_tokens_pages_and_benches_below(cast, required):
    cast.cy.join(child("below", "acme"))
    for api in cast.cy.session, cast.cy.api:
        assert refusal(api.get(ACME)) == refusal(api.get("tenants/below")) == REQUIRED
    assert cast.cy.api.get(ACME).json()["loginUrl"].endswith(f"/sso/{cast.acme.id}/")
    page = cast.cy.browser.get("/t/acme/")
    assert (page.status_code, "Continue with single sign-on" in page.text) == (403, True)


def test_it_ends_earlier_app_sign_ins(cast, okta):
    product = Product()
    tokens = product.sign_in(cast.cy, tenant="acme")
    give_factor(cast.ada)
    require(cast)
    assert refusal(api_with(tokens).get(ACME)) == REQUIRED
    assert (
        product.post("/oauth/token", grant_type="refresh_token", refresh_token=tokens["refresh_token"]).status_code
        == 400
    )


def test_the_provider_meets_it_and_so_does_a_token_made_after(cast, required):
    cast.cy.join(cast.globex)
    both = Browser().linked(cast.cy)
    for api in both.api, Api(both.api.post("me/tokens", {"name": "Script"}, 201)["token"]):
        api.get(ACME, 200)
        api.get("tenants/globex", 200)


def test_the_provider_of_a_bench_below_does_not(cast, issuer, required):
    below, person = child("below", "acme"), Person.create("pat", "example.org")
    person.join(below)
    hold_domain(cast, "below", "example.org")
    connect(cast, "below", **oidc(issuer))
    browser = confined(person, start="/sso/below/")
    browser.api.get("tenants/below", 200)
    person.user.email = "pat@example.com"
    person.user.save()
    assert refusal(browser.api.get("tenants/below")) == REQUIRED


def test_who_is_not_bound(cast, required):
    guest = Person.create("guest", "not-example.com")
    guest.join(cast.acme)
    delegated = Api(cast.partner.post(f"users/{cast.cy.id}/tokens", {"name": "Backend"}, 201)["token"])
    for api in guest.api, cast.bot, cast.partner, cast.olga.session, delegated:
        api.get(ACME, 200)
    assert cast.partner.post(f"{ACME}/check", {"userId": cast.cy.id, "action": "read", "resource": "x"}, 200)["allowed"]


def test_moving_to_a_personal_address_is_no_way_out(cast, required):
    EmailAddress.objects.create(user=cast.cy.user, email="cy@example.org", verified=True).set_as_primary()
    assert cast.cy.api.get("me", 200)["email"] == "cy@example.org"
    assert refusal(cast.cy.api.get(ACME)) == REQUIRED


def test_an_owner_gets_in_by_password_and_second_factor_and_the_log_says_so(cast, required, browser):
    browser.by_password(cast.ada)
    browser.enter_factor()
    browser.api.get(ACME, 200)
    assert [each.actor_id for each in AuditEvent.objects.filter(action="sso.bypassed")] == [cast.ada.id]
    assert refusal(cast.ada.api.get(ACME)) == REQUIRED


def test_an_admin_does_not(cast, required, browser):
    give_factor(cast.ben)
    browser.by_password(cast.ben)
    browser.enter_factor()
    assert refusal(browser.api.get(ACME)) == REQUIRED


def test_nor_does_an_owner_without_a_second_factor(cast, required, browser):
    cast.nia.join(cast.acme, "owner")
    browser.by_password(cast.nia)
    assert refusal(browser.api.get(ACME)) == REQUIRED


def test_a_reset_link_does_not_skip_it(cast, required, browser, mailoutbox):
    browser.send("/accounts/password/reset/", email=cast.cy.email)
    form = browser.get(next(word for word in mailoutbox[-1].body.split() if "/reset/key/" in word))["Location"]
    browser.send(form, password1="another long passphrase", password2="another long passphrase")
    assert (browser.address, refusal(browser.api.get(ACME))) == (cast.cy.email, REQUIRED)


def test_after_the_hours_the_provider_is_asked_again(cast, required, browser):
    require(cast, maxSessionHours=8)
    browser.through(NEW)
    token = Api(browser.api.post("me/tokens", {"name": "Script"}, 201)["token"])
    with time_machine.travel(timezone.now() + timedelta(hours=7)):
        assert browser.api.get(ACME).status_code == token.get(ACME).status_code == 200
    with time_machine.travel(timezone.now() + timedelta(hours=8, seconds=1)):
        assert refusal(browser.api.get(ACME)) == refusal(token.get(ACME)) == REQUIRED
        browser.through(NEW)
        browser.api.get(ACME, 200)


def test_the_providers_factor_counts_only_if_chosen_and_only_for_its_own_bench(cast, required, browser):
    browser.through(NEW)
    about = {"userId": browser.api.get("me", 200)["id"], "action": "read", "resource": "x"}
    Tenant.objects.filter(id=cast.acme.id).update(requires_mfa=True)
    assert refusal(browser.api.get(ACME)) == (403, "mfa_required")
    require(cast, countProviderMfa=True)
    browser.api.get(ACME, 200)
    assert cast.partner.post(f"{ACME}/check", about, 200)["allowed"]
    Tenant.objects.filter(id=cast.root.id).update(requires_mfa=True)
    assert refusal(browser.api.get(ACME)) == (403, "mfa_required")


def test_a_factor_that_the_session_never_passed_does_not_count(cast, okta):
    browser = confined(cast.cy)
    give_factor(cast.cy)
    Tenant.objects.filter(id=cast.acme.id).update(requires_mfa=True)
    assert refusal(browser.api.get(ACME)) == (403, "mfa_required")


def test_a_check_is_still_one_statement(cast, required, django_assert_num_queries):
    actor = cast.cy.actor

    with django_assert_num_queries(1):
        assert ask_about([(actor.credential, "acme")])[0].unmet == "sso_required"


def test_the_command_keeps_what_it_is_not_given(cast, required, command):
    command("sso", "requirement", "acme", "--max-session-hours", "12")
    shown = command("sso", "requirement", "acme", "--optional", "--json")
    assert shown == {"required": False, "maxSessionHours": 12, "countProviderMfa": False}
