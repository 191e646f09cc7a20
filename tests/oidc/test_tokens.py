"""The exchange, the refresh and their refusals, through Authlib's client."""

import time
from datetime import timedelta

import pytest
import time_machine
from allauth.account.models import EmailAddress
from authlib.integrations.base_client import OAuthError
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from accesspolicy.oidc import sign_ins
from accesspolicy.oidc.models import AppSignIn
from accesspolicy.oidc.protocol import grants
from tenancy.models import AuditEvent
from tests.support.apps import CALLBACK, Product, api_with
from tests.support.cast import PASSWORD, Cast
from tests.support.groups import make_group, put_in
from tests.support.racing import race
from tests.support.signup import mailed_path


def later(**delta):
    return time_machine.travel(timezone.now() + timedelta(**delta))


def refused():
    return pytest.raises(OAuthError, match="invalid_grant")


def exchange(product, code, **changes):
    form = {"grant_type": "authorization_code", "code": code, "code_verifier": product.verifier}
    return product.post("/oauth/token", **form | {"redirect_uri": CALLBACK} | changes)


def error_of(response):
    return response.status_code, response.json()["error"]


def userinfo(token):
    return Client().get("/oauth/userinfo", headers={"Authorization": f"Bearer {token}"})


def give_features(cast, features):
    cast.partner.patch("tenants/acme/policies/entitlements", {"features": features}, 200)


@pytest.mark.parametrize("kind", ["id_token", "access_token"])
def test_tokens_carry_the_person_the_bench_and_the_role(cast, product, kind):
    give_features(cast, ["sso", "exports"])
    claims = product.claims(product.sign_in(cast.ben), kind)
    expected = {"sub": cast.ben.id, "org_id": cast.acme.id, "org_slug": "acme", "org_name": "Acme", "role": "admin"}
    assert claims.items() >= (expected | {"features": ["exports", "sso"], "groups": [], "group_ids": []}).items()
    assert claims["exp"] - claims["iat"] == 300


def test_only_the_roots_groups_are_named(cast, product):
    billing = make_group(cast.root, "Billing", inherit=True)
    put_in(billing, cast.cy.membership(cast.acme))
    own = make_group(cast.acme, "Staff", members=[cast.cy])
    claims = product.claims(product.sign_in(cast.cy))
    assert (claims["groups"], claims["group_ids"]) == (["Billing"], [billing.id, own.id])


def test_groups_in_another_bench_stay_there(cast, product):
    cast.cy.join(cast.globex)
    put_in(make_group(cast.root, "Billing", inherit=True), cast.cy.membership(cast.globex))
    assert product.claims(product.sign_in(cast.cy, tenant="acme"))["group_ids"] == []


def test_only_the_id_token_has_the_profile_and_the_nonce(cast, product):
    tokens = product.sign_in(cast.ada, nonce="once")
    profile = {"email": cast.ada.email, "email_verified": True, "name": "Ada", "nonce": "once"}
    assert product.claims(tokens).items() >= profile.items()
    assert product.claims(tokens, "access_token").keys().isdisjoint(profile)


def test_an_address_that_nobody_proved_is_never_called_verified(cast, product, configure):
    configure(allow_unverified_emails=True)
    EmailAddress.objects.filter(user_id=cast.ada.id).update(verified=False)
    assert product.claims(product.sign_in(cast.ada))["email_verified"] is False


def test_tokens_say_how_and_when_the_person_signed_in(cast, product):
    browser = Client()
    browser.post("/accounts/login/", {"login": cast.ada.email, "password": PASSWORD})
    with later(hours=1):
        claims = product.claims(product.refresh(product.finish(product.visit(browser))))
        assert claims["amr"] == ["pwd"]
        assert 3600 <= time.time() - claims["auth_time"] < 3700


def test_a_long_list_is_flagged_and_left_to_userinfo(cast, product):
    give_features(cast, [f"a-rather-long-feature-name-{number}" for number in range(60)])
    tokens = product.sign_in(cast.ada)
    claims = product.claims(tokens, "access_token")
    assert (claims["omitted_claims"], "features" in claims) == (["features"], False)
    assert len(userinfo(tokens["access_token"]).json()["features"]) == 60


@pytest.mark.parametrize("options", [{"auth_method": "client_secret_post"}, {"auth_method": "none", "public": True}])
def test_other_ways_for_an_app_to_identify_itself(cast, options):
    product = Product(**options)
    assert product.claims(product.refresh(product.sign_in(cast.ada)))["sub"] == cast.ada.id


@pytest.mark.parametrize("wrong", [{"client_secret": "wbs_0"}, {"client_secret": ""}, {"client_id": "app_0"}])
def test_an_app_must_prove_itself(cast, product, wrong):
    assert error_of(exchange(product, product.answer(cast.ada.browser)["code"], **wrong)) == (401, "invalid_client")


@pytest.mark.parametrize("header", ["Basic", "Basic !!!", "Basic /w==", "Basic AAA6AA==", "Basic é"])
def test_a_garbled_basic_header_is_an_unknown_client(db, header):
    assert error_of(Client().post("/oauth/token", headers={"Authorization": header})) == (401, "invalid_client")


@pytest.mark.parametrize(
    "wrong", [{"code_verifier": ""}, {"code_verifier": "x" * 43}, {"redirect_uri": f"{CALLBACK}/other"}]
)
def test_a_code_is_bound_to_its_request_and_survives_a_wrong_try(cast, product, wrong):
    code = product.answer(cast.ada.browser)["code"]
    assert error_of(exchange(product, code, **wrong)) == (400, "invalid_grant")
    assert exchange(product, code).status_code == 200


def test_a_reused_code_ends_what_came_of_it(cast, product):
    code = product.answer(cast.ada.browser)["code"]
    tokens = exchange(product, code).json()
    assert error_of(exchange(product, code)) == (400, "invalid_grant")
    api_with(tokens).get("me", 401)


def test_a_code_expires(cast, product):
    code = product.answer(cast.ada.browser)["code"]
    with later(minutes=6):
        assert error_of(exchange(product, code)) == (400, "invalid_grant")


def test_another_apps_code_is_refused(cast, product):
    code, other = product.answer(cast.ada.browser)["code"], Product("Other")
    other.verifier = product.verifier
    assert error_of(exchange(other, code)) == (400, "invalid_grant")


def test_another_apps_refresh_token_is_refused_and_left_alone(product, tokens):
    other = Product("Other")
    with refused():
        other.refresh(tokens)
    other.post("/oauth/revoke", token=tokens["refresh_token"])
    assert product.refresh(tokens)


def test_a_code_is_no_refresh_token(cast, product):
    with refused():
        product.refresh({"refresh_token": product.answer(cast.ada.browser)["code"]})


def test_a_refresh_token_cannot_be_counted_on_by_hand(product, tokens):
    with refused():
        product.refresh({"refresh_token": tokens["refresh_token"].replace("_1_", "_2_")})
    assert product.refresh(tokens)


@pytest.mark.parametrize("grant_type", ["password", "client_credentials"])
def test_other_grants_are_unsupported(product, grant_type):
    assert error_of(product.post("/oauth/token", grant_type=grant_type)) == (400, "unsupported_grant_type")


def test_a_refresh_renews_the_claims(cast, product):
    tokens = product.sign_in(cast.cy)
    cast.ada.api.patch(f"tenants/acme/members/{cast.cy.membership(cast.acme).id}", {"role": "admin"}, 200)
    give_features(cast, ["sso"])
    assert product.claims(product.refresh(tokens)).items() >= {"role": "admin", "features": ["sso"]}.items()


def test_a_retry_within_the_grace_gets_the_same_next_token(product, tokens):
    with time_machine.travel(timezone.now(), tick=False):
        first, second = (product.refresh(tokens)["refresh_token"] for _ in range(2))
    assert tokens["refresh_token"] != first == second


def test_a_spent_token_after_the_grace_ends_the_family(cast, product, tokens):
    newer = product.refresh(tokens)
    with later(seconds=10):
        for each in (tokens, newer):
            with refused():
                product.refresh(each)
    api_with(newer).get("me", 401)
    assert AuditEvent.objects.get(action="app.token_reused").tenant_id == cast.acme.id


def test_an_older_token_gets_no_grace(product, tokens):
    product.refresh(product.refresh(tokens))
    with refused():
        product.refresh(tokens)


def test_of_many_exchanges_at_once_only_one_succeeds(transactional_db):
    cast, product = Cast(), Product()
    code = product.answer(cast.ada.browser)["code"]
    statuses = race(*[lambda: exchange(product, code).status_code] * 4)
    assert sorted(statuses) == [200, 400, 400, 400]


def test_thirty_idle_days_end_a_sign_in_and_use_prolongs_it(product, tokens):
    for days in (29, 58):
        with later(days=days):
            tokens = product.refresh(tokens)
    with later(days=89), refused():
        product.refresh(tokens)


def test_past_the_limit_the_least_used_sign_in_ends(cast, product, monkeypatch):
    monkeypatch.setattr(grants, "MAX_KEPT", 2)
    first, second, bystander = product.sign_in(cast.ada), product.sign_in(cast.ada), product.sign_in(cast.ben)
    first = product.refresh(first)
    product.sign_in(cast.ada)
    product.sign_in(cast.ada)
    with refused():
        product.refresh(second)
    assert product.refresh(first)
    assert product.refresh(bystander)


def test_unfinished_requests_are_bounded_and_end_no_sign_in(cast, product, tokens, monkeypatch):
    monkeypatch.setattr(grants, "MAX_KEPT", 2)
    for _ in range(4):
        product.answer(cast.ada.browser)
    assert AppSignIn.objects.filter(generation=0).count() == 2
    assert product.refresh(tokens)


def test_pruning_takes_only_what_has_expired(cast, product, tokens):
    product.answer(cast.ben.browser)
    with later(hours=1):
        sign_ins.prune()
    assert AppSignIn.objects.get().principal.user_id == cast.ada.id


def _reset_password(cast, product):
    browser = Client()
    browser.post("/accounts/password/reset/", {"email": cast.cy.email})
    form = browser.get(mailed_path(cast.cy.email))["Location"]
    browser.post(form, {"password1": "another long passphrase", "password2": "another long passphrase"})


def _member(cast):
    return f"tenants/acme/members/{cast.cy.membership(cast.acme).id}"


def _sign_in_id(cast):
    return cast.cy.api.rows("me/app-sign-ins")[0]["id"]


ENDINGS = {
    "removal": lambda cast, _: cast.ada.api.delete(_member(cast), 204),
    "suspension": lambda cast, _: cast.ada.api.patch(_member(cast), {"status": "suspended"}, 200),
    "password reset": _reset_password,
    "sign out everywhere": lambda cast, _: cast.cy.browser.post("/accounts/sessions/"),
    "sign out of the hub": lambda cast, _: cast.cy.browser.post("/accounts/logout/"),
    "ended on the page": lambda cast, _: cast.cy.browser.post(
        "/accounts/sessions/", {"app_sign_in": _sign_in_id(cast)}
    ),
    "ended by the API": lambda cast, _: cast.cy.session.delete(f"me/app-sign-ins/{_sign_in_id(cast)}", 204),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_ends_a_sign_in_stops_all_its_tokens_at_once(cast, product, ending):
    tokens, bystander = product.sign_in(cast.cy), product.sign_in(cast.ben)
    api_with(tokens).get("tenants/acme", 200)
    ENDINGS[ending](cast, product)
    api_with(tokens).get("tenants/acme", 401)
    assert userinfo(tokens["access_token"]).status_code == 401
    with refused():
        product.refresh(tokens)
    assert product.refresh(bystander)


def test_coming_back_after_a_removal_revives_no_sign_in(cast, product):
    tokens = product.sign_in(cast.cy)
    cast.ada.api.delete(_member(cast), 204)
    cast.cy.join(cast.acme)
    with refused():
        product.refresh(tokens)


def test_deleting_the_bench_ends_a_sign_in(cast, product, tokens):
    cast.ada.api.delete("tenants/acme", 204)
    with refused():
        product.refresh(tokens)


def test_a_new_requirement_stops_a_refresh(cast, product, tokens):
    cast.partner.put("tenants/acme/mfa", {"required": True}, 200)
    with refused():
        product.refresh(tokens)


def test_deleting_the_app_stops_its_tokens(cast, product, tokens):
    api_with(tokens).get("me", 200)
    cast.partner.delete(f"apps/{product.app.id}", 204)
    api_with(tokens).get("me", 401)
    with refused():
        product.refresh(tokens)


@pytest.mark.parametrize("kind", ["refresh_token", "access_token"])
def test_revoking_either_token_ends_the_sign_in(product, tokens, kind):
    assert product.client.revoke_token(product.metadata["revocation_endpoint"], tokens[kind]).status_code == 200
    with refused():
        product.refresh(tokens)


def test_revoking_an_unknown_token_is_no_error(product):
    assert product.post("/oauth/revoke", token="ünknown").status_code == 200


def test_userinfo_takes_an_access_token_and_no_other(cast, tokens):
    info = userinfo(tokens["access_token"]).json()
    assert (info["sub"], info["email"], info["org_slug"]) == (cast.ada.id, cast.ada.email, "acme")
    assert {userinfo(other).status_code for other in (tokens["id_token"], cast.ada.token, "")} == {401}


def test_a_refresh_takes_few_statements(product, tokens):
    with CaptureQueriesContext(connection) as statements:
        product.refresh(tokens)
    assert len(statements) <= 7
