"""The way from an app through the hub's pages and back."""

from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
from authlib.integrations.base_client import OAuthError
from bs4 import BeautifulSoup
from django.conf import settings
from django.test import Client
from django.utils import timezone

from accesspolicy.oidc.protocol import authorize
from accesspolicy.oidc.protocol.grants import live_grant
from accesspolicy.signin import visitors
from tenancy.models import Tenant
from tests.support import mfa
from tests.support.apps import CALLBACK, HOME, SIGNED_OUT, Product, query_of, walk
from tests.support.cast import PASSWORD
from tests.support.signup import mailed_path, sign_up

NEWCOMER = "new@example.com"


@pytest.fixture
def open_hub(cast, configure):
    configure(signup_open=True)
    cast.partner.patch(f"tenants/{cast.root.slug}/access-policy", {"selfSignup": "open"}, 200)


def html(response):
    return BeautifulSoup(response.content, "html.parser")


def follow(browser, page, text):
    link = next(link for link in html(page).select("a") if text in link.get_text())
    return walk(browser, browser.get(link["href"]))


def submit(browser, page, **values):
    form = html(page).select_one("main form[method=post]")
    hidden = {field["name"]: field.get("value", "") for field in form.select("input[type=hidden]")}
    return walk(browser, browser.post(form.get("action") or page.wsgi_request.get_full_path(), hidden | values))


def verify(browser):
    return walk(browser, browser.post(mailed_path(NEWCOMER)))


def bench_of(product, response):
    return product.claims(product.finish(response))["org_slug"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"redirect_uri": "https://elsewhere.test/callback"},
        {"redirect_uri": f"{CALLBACK}/"},
        {"redirect_uri": f"{CALLBACK}?next=x"},
        {"redirect_uri": ""},
        {"client_id": "app_0"},
    ],
)
def test_a_wrong_address_gets_a_page_and_no_redirect(cast, product, wrong):
    response = cast.ada.browser.get("/oauth/authorize", query_of(product.start()) | wrong)
    assert (response.status_code, response.get("Location")) == (400, None)


@pytest.mark.parametrize(
    ("wrong", "error"),
    [
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"response_type": "code id_token"}, "unsupported_response_type"),
        ({"code_challenge": ""}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"prompt": "none login"}, "invalid_request"),
        ({"prompt": "other"}, "invalid_request"),
        ({"max_age": "-1"}, "invalid_request"),
        ({"nonce": "n" * 5000}, "invalid_request"),
        ({"tenant": ["acme", "globex"]}, "invalid_request"),
        ({"request_uri": "https://product.test/request"}, "request_uri_not_supported"),
    ],
)
def test_a_faulty_request_is_answered_at_the_callback(cast, product, wrong, error):
    answer = query_of(cast.ada.browser.get("/oauth/authorize", query_of(product.start()) | wrong)["Location"])
    assert (answer["error"], answer["state"], answer["iss"]) == (error, product.state, settings.HUB.base_url)
    assert "code" not in answer


def test_a_request_may_be_posted(cast, product):
    browser = cast.ada.browser
    assert bench_of(product, walk(browser, browser.post("/oauth/authorize", query_of(product.start())))) == "acme"


def test_a_callback_keeps_its_own_query(cast):
    product = Product(redirect_uris=[f"{CALLBACK}?via=hub"])
    assert product.answer(cast.ada.browser, redirect_uri=f"{CALLBACK}?via=hub")["via"] == "hub"


@pytest.mark.parametrize(("name", "bench"), [("gus", "acme"), ("sue", "acme"), ("rex", "acme"), ("olga", "acme")])
def test_a_bench_that_is_not_theirs_is_denied_like_one_that_is_missing(cast, product, name, bench):
    browser = getattr(cast, name).browser
    denied = product.answer(browser, tenant=bench, state="same")
    assert denied["error"] == "access_denied"
    assert denied == product.answer(browser, tenant="no-such-bench", state="same")


def test_prompt_none_switches_bench_without_a_page(cast, product):
    cast.ada.join(cast.globex)
    for tenant, expected in ((cast.globex.id, ("globex", "member")), ("acme", ("acme", "owner"))):
        claims = product.claims(product.sign_in(cast.ada, prompt="none", tenant=tenant))
        assert (claims["org_slug"], claims["role"]) == expected


def test_prompt_none_needs_a_session(product):
    assert product.answer(Client(), prompt="none")["error"] == "login_required"


def test_prompt_none_is_refused_for_another_person_than_the_hinted_one(cast, product, tokens):
    answer = product.answer(cast.ben.browser, prompt="none", id_token_hint=tokens["id_token"])
    assert answer["error"] == "login_required"


def test_the_root_does_not_count_as_a_choice(cast, product):
    cast.ada.join(cast.root)
    assert product.claims(product.sign_in(cast.ada))["org_slug"] == "acme"


def test_with_several_they_choose_and_prompt_none_repeats_the_choice(cast, product):
    cast.ada.join(cast.globex)
    browser = cast.ada.browser
    assert product.answer(browser, prompt="none")["error"] == "interaction_required"
    assert bench_of(product, follow(browser, product.visit(browser), "Globex")) == "globex"
    assert bench_of(product, product.visit(browser, prompt="none")) == "globex"


def test_select_account_shows_the_chooser_even_for_one(cast, product):
    browser = cast.ada.browser
    assert bench_of(product, follow(browser, product.visit(browser, prompt="select_account"), "Acme")) == "acme"


def test_a_long_chooser_can_be_searched(cast, product, monkeypatch):
    monkeypatch.setattr(authorize, "CHOOSER_LENGTH", 1)
    cast.ada.join(cast.globex)
    browser = cast.ada.browser
    search = {field["name"]: field["value"] for field in html(product.visit(browser)).select("[role=search] input")}
    assert (
        bench_of(product, follow(browser, browser.get("/oauth/authorize", search | {"q": "glo"}), "Globex")) == "globex"
    )


def test_someone_with_no_bench_and_no_way_to_one_is_told_so(cast, product):
    page = product.visit(cast.nia.browser)
    assert html(page).h1.text == "You are not in any organization"
    assert query_of(html(page).find("a", string="Back to Product")["href"])["error"] == "access_denied"
    cast.nia.browser.post(f"/oauth/new-organization?{urlsplit(product.start()).query}", {"name": "Mine"})
    assert not Tenant.objects.filter(name="Mine").exists()


def test_a_newcomer_signs_up_and_names_an_organization(product, open_hub):
    browser = Client()
    submit(browser, product.visit(browser, prompt="create"), email=NEWCOMER, password1=PASSWORD)
    claims = product.claims(product.finish(submit(browser, verify(browser), name="Initech")))
    assert (claims["org_name"], claims["role"], claims["email"]) == ("Initech", "owner", NEWCOMER)


def test_a_second_click_makes_no_second_organization(cast, product, open_hub):
    page = product.visit(cast.nia.browser)
    first, second = (bench_of(product, submit(cast.nia.browser, page, name="Initech")) for _ in range(2))
    assert first == second


def test_a_newcomer_may_go_on_in_the_root(cast, product, open_hub):
    browser = Client()
    product.visit(browser)
    sign_up(browser, NEWCOMER)
    assert bench_of(product, follow(browser, verify(browser), "Continue without")) == cast.root.slug


def _verified_in_another_browser(product):
    first, second = Client(), Client()
    submit(first, product.visit(first, prompt="create"), email=NEWCOMER, password1=PASSWORD)
    return first, second, submit(second, verify(second), login=NEWCOMER, password=PASSWORD)


def test_in_another_browser_the_app_starts_afresh_from_its_home(open_hub):
    assert _verified_in_another_browser(Product(home_url=HOME))[2]["Location"] == HOME


def test_in_another_browser_the_request_goes_on_if_the_app_has_no_home(product, open_hub):
    _, browser, page = _verified_in_another_browser(product)
    assert bench_of(product, submit(browser, page, name="Initech")) == "initech"


def test_the_first_browser_can_still_finish(product, open_hub):
    browser = _verified_in_another_browser(product)[0]
    page = submit(browser, browser.get("/accounts/login/"), login=NEWCOMER, password=PASSWORD)
    assert bench_of(product, submit(browser, page, name="Initech")) == "initech"


def _invite(cast, **terms):
    return urlsplit(cast.ada.api.post("tenants/acme/invites", terms, 201)["url"]).path


def test_the_journey_survives_signing_up_by_an_invite(cast, product):
    browser = Client()
    product.visit(browser)
    browser.get(_invite(cast))
    sign_up(browser, NEWCOMER)
    assert bench_of(product, verify(browser)) == "acme"


def test_the_journey_survives_accepting_an_invite(cast, product):
    browser = cast.nia.browser
    product.visit(browser)
    assert bench_of(product, walk(browser, browser.post(_invite(cast)))) == "acme"


def test_an_abandoned_journey_does_not_take_over_a_later_sign_in(cast, product):
    browser = Client()
    product.visit(browser)
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        assert browser.post("/accounts/login/", {"login": cast.ada.email, "password": PASSWORD})["Location"] == "/"


def test_the_journey_survives_a_second_factor(cast, product):
    mfa.give_factor(cast.ada)
    browser = Client()
    page = submit(browser, product.visit(browser), login=cast.ada.email, password=PASSWORD)
    assert product.claims(product.finish(submit(browser, page, code=mfa.code())))["amr"] == ["pwd", "mfa"]


def test_a_bench_that_requires_a_factor_has_them_set_one_up_first(cast, product):
    cast.partner.put("tenants/acme/mfa", {"required": True}, 200)
    browser = cast.cy.browser
    assert product.answer(browser, prompt="none")["error"] == "interaction_required"
    page = follow(browser, product.visit(browser), "Set it up")
    mfa.give_factor(cast.cy)
    assert bench_of(product, follow(browser, page, "continue to Product")) == "acme"


def test_a_first_factor_ends_the_sign_ins_that_never_passed_one(committed_cast):
    # allauth tells of a new factor only once it is committed.
    cast, product = committed_cast, Product()
    tokens = product.sign_in(cast.ada)
    browser = Client()
    browser.post("/accounts/login/", {"login": cast.ada.email, "password": PASSWORD})
    browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    page = browser.get("/accounts/2fa/totp/activate/")
    browser.post("/accounts/2fa/totp/activate/", {"code": mfa.code(page.context["form"].secret)})
    with pytest.raises(OAuthError, match="invalid_grant"):
        product.refresh(tokens)


@pytest.mark.parametrize("prompt", ["login", "create"])
def test_login_hint_fills_in_the_address(product, open_hub, prompt):
    page = product.visit(Client(), login_hint="o'neil@example.com", prompt=prompt)
    assert html(page).select_one("input[type=email]")["value"] == "o'neil@example.com"


@pytest.mark.parametrize("demand", [{"prompt": "login"}, {"max_age": "60"}, {"max_age": "0"}])
def test_an_app_can_demand_a_fresh_sign_in(cast, product, demand):
    browser = Client()
    browser.post("/accounts/login/", {"login": cast.ada.email, "password": PASSWORD})
    with time_machine.travel(timezone.now() + timedelta(minutes=2)):
        started = int(timezone.now().timestamp())
        tokens = product.finish(submit(browser, product.visit(browser, **demand), password=PASSWORD))
        assert product.claims(tokens)["auth_time"] >= started


def test_max_age_is_met_by_a_recent_sign_in_and_otherwise_fails_prompt_none(cast, product):
    assert "code" in product.answer(cast.ada.browser, max_age="3600", prompt="none")
    assert product.answer(cast.ada.browser, max_age="0", prompt="none")["error"] == "login_required"


def test_a_sign_in_elsewhere_does_not_freshen_an_old_session(cast, product):
    old = cast.ada.browser
    session = old.session
    session.pop(visitors._SIGNED_IN_AT, None)
    session.save()
    with time_machine.travel(timezone.now() + timedelta(hours=2)):
        assert Client().post("/accounts/login/", {"login": cast.ada.email, "password": PASSWORD}).status_code == 302
        assert product.answer(old, max_age="60", prompt="none")["error"] == "login_required"


def test_a_grant_keeps_the_reach_and_the_connection_of_its_session(cast, product, monkeypatch):
    def through_acmes_provider(request, user, plain=authorize.session_credential):
        credential = plain(request, user)
        return credential._replace(reach=cast.acme.id, sign_in=credential.sign_in._replace(connection="okta"))

    monkeypatch.setattr(authorize, "session_credential", through_acmes_provider)
    cast.ada.join(cast.globex)
    assert product.answer(cast.ada.browser, tenant="globex")["error"] == "access_denied"
    credential = live_grant(product.claims(product.sign_in(cast.ada))["sid"]).credential
    assert (credential.reach, credential.sign_in.connection) == (cast.acme.id, "okta")


def sign_out(browser, **parameters):
    return walk(browser, browser.get("/oauth/logout", {"post_logout_redirect_uri": SIGNED_OUT, **parameters}))


def test_an_app_signs_its_person_out(cast, product, tokens):
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        response = sign_out(cast.ada.browser, id_token_hint=tokens["id_token"], state="s")
    assert response["Location"] == f"{SIGNED_OUT}?state=s"
    cast.ada.session.get("me", 401)
    with pytest.raises(OAuthError, match="invalid_grant"):
        product.refresh(tokens)


@pytest.mark.parametrize("hinted", [False, True])
def test_without_their_own_id_token_a_person_is_asked_first(cast, product, tokens, hinted):
    browser, hint = cast.ben.browser, tokens["id_token"] if hinted else ""
    page = sign_out(browser, client_id=product.app.id, id_token_hint=hint)
    cast.ben.session.get("me", 200)
    assert submit(browser, page)["Location"] == SIGNED_OUT
    cast.ben.session.get("me", 401)


def test_sign_out_goes_only_to_a_registered_address(cast, tokens):
    response = sign_out(cast.ada.browser, id_token_hint=tokens["id_token"], post_logout_redirect_uri=CALLBACK)
    assert response.status_code == 400
    cast.ada.session.get("me", 200)
