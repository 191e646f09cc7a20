"""Whatever Acme's provider says, it reaches no other bench, no operator's power and no account's settings.

Olga is the worst case: the operator, an owner of Acme and of Globex, and signed in by Acme's provider alone.
"""

import re

import pytest
from allauth.mfa.signals import authenticator_added
from django.db import transaction

from accesspolicy.sso.models import Domain
from sharing.chat.stream.reauthorization import Pass, reopen
from sharing.gate import caller_of
from tenancy.authz.gate import look_up
from tenancy.authz.sessions import stored_credential
from tests.permissions import EVERYONE, all_tables, body_of, path_of
from tests.support.api import Api, refusal
from tests.support.apps import Product, api_with, walk
from tests.support.cast import PASSWORD
from tests.support.mfa import give_factor
from tests.support.rooms import text
from tests.support.routes import all_routes
from tests.support.sso import NEW, Browser, confined, connect, hold_domain, oidc, page_of
from tests.support.streams import CLOSED, Stream
from tests.support.usage import child
from workbench.admission import callers
from workbench.admission.calls import Call

LOGIN = "/accounts/login/"
OPEN_TO_IT = {"GET me", "GET me/principals", "GET me/tokens", "POST me/tokens", "GET tenants"}


@pytest.fixture
def olga(cast, okta):
    cast.olga.join(cast.acme, "owner")
    cast.olga.join(cast.globex, "owner")
    return confined(cast.olga)


def token_of(browser):
    return Api(browser.api.post("me/tokens", {"name": "Script"}, 201)["token"])


def test_no_route_or_page_of_another_bench_or_of_the_hub_answers(cast, issuer, loopback):
    """The permission tables' objects are Acme's, so here the provider is Globex's."""
    cast.olga.join(cast.acme, "owner")
    hold_domain(cast, "globex")
    connect(cast, "globex", **oidc(issuer))
    browser = confined(cast.olga, start="/sso/globex/")
    token, answered = token_of(browser), []
    for table in all_tables():
        with transaction.atomic():
            # A table may give the domain to Acme. The session does not need it.
            Domain.objects.all().delete()
            values = {"tenant": "acme", **table.furnish(cast)}
            for operation, route in table.API.items():
                method, pattern = operation.split()
                if route.allowed != EVERYONE and operation not in OPEN_TO_IT:
                    call = method, path_of(pattern, route, values), body_of(route, values)
                    statuses = {api.call(*call).status_code for api in (browser.api, token)}
                    answered += [(operation, statuses)] if statuses - {401, 403, 404} else []
            for pattern, route in table.PAGES.items():
                if "anonymous" not in route.allowed and "anonymous" not in route.statuses:
                    response = browser.get("/" + path_of(pattern, route, values))
                    answered += [] if response.get("Location", "").startswith(LOGIN) else [pattern]
            transaction.set_rollback(True)
    assert answered == []


def test_to_allauths_pages_and_api_it_is_nobody(olga):
    paths = [f"/{route}" for route, _ in all_routes() if re.fullmatch(r"(accounts|api/auth/browser)/[\w/-]*", route)]
    own = [path for path in paths if not re.search("logout|/sso/|/session$", path)]
    assert {"/accounts/password/change/", "/accounts/2fa/", "/api/auth/browser/v1/account/email"} <= set(own)
    stranger = Browser()
    for path in own:
        assert olga.get(path).status_code == stranger.get(path).status_code, path
    key = {"X-Session-Token": olga.session.session_key}
    assert stranger.get("/api/auth/app/v1/account/email", headers=key).status_code in (401, 410)


def test_it_lists_only_what_it_reaches(cast, olga):
    cast.olga.join(child("below", "acme"))
    for api in olga.api, token_of(olga):
        assert sorted(row["slug"] for row in api.rows("tenants")) == ["acme", "below"]
        assert sorted(row["tenantSlug"] for row in api.rows("me/principals")) == ["acme", "below"]
        assert api.get("me", 200)["operator"] is False
    assert "Globex" not in olga.get("/t/below/").text + olga.get("/t/acme/switcher/?q=glo").text


def test_it_sees_and_revokes_only_its_own_kind_of_token(cast, olga):
    [own] = cast.olga.api.rows("me/tokens")
    assert olga.api.rows("me/tokens") == []
    olga.api.delete(f"me/tokens/{own['id']}", 404)


def test_its_tokens_leave_room_for_the_persons_own(cast, olga, monkeypatch):
    monkeypatch.setattr("tenancy.actions.tokens.MAX_PERSONAL_TOKENS", 2)
    while olga.api.post("me/tokens", {"name": "Script"}).status_code == 201:
        pass
    cast.olga.session.post("me/tokens", {"name": "Mine"}, 201)


def test_it_uses_neither_another_benchs_share_of_the_server_nor_the_persons_own(cast, olga):
    def caller(browser, bench):
        call = Call(method="GET", address="127.0.0.1", session_key=browser.session.session_key, bench=bench)
        return callers.identify_afresh(call)

    assert [caller(olga, bench).bench_id for bench in ("acme", "globex")] == [cast.acme.id, None]
    assert caller(olga, "acme").key != caller(cast.olga.browser, "acme").key


def test_a_check_that_names_its_own_person_has_no_operators_power(cast, okta):
    member = cast.olga.join(cast.acme)
    api, question = confined(cast.olga).api, {"action": "manage", "resource": "members"}
    for subject in {}, {"userId": cast.olga.id}, {"principalId": member.id}:
        assert api.post("tenants/acme/check", question | subject, 200)["allowed"] is False


def test_it_ends_at_the_accounts_first_second_factor(cast, olga):
    """Or a token made from it would count as having passed that factor."""
    own = cast.olga.browser.get("/account/").wsgi_request
    authenticator_added.send(None, request=own, user=cast.olga.user, authenticator=give_factor(cast.olga))
    olga.api.post("me/tokens", {"name": "Script"}, 401)


def test_it_makes_benches_only_within_reach(olga):
    olga.api.post("tenants", {"name": "Inside", "parentId": "acme"}, 201)
    assert refusal(olga.api.post("tenants", {"name": "Outside"})) == (403, "out_of_reach")


def test_it_accepts_no_invite_elsewhere(cast, okta, browser):
    browser.through(NEW)
    url = cast.gus.api.post("tenants/globex/invites", {"role": "member"}, 201)["url"]
    browser.post(url)
    assert not cast.globex.memberships.filter(user__email=NEW).exists()


def test_a_product_is_told_that_its_token_is_for_one_bench(cast, olga):
    token = olga.api.post("me/tokens", {"name": "Script"}, 201)["token"]
    assert cast.partner.post("tokens/verify", {"token": token}, 200)["tenantId"] == cast.acme.id


def test_an_app_sign_in_keeps_the_reach(cast, olga, okta):
    product = Product()
    assert page_of(product.visit(olga, tenant="globex")) == LOGIN
    tokens = product.refresh(product.finish(product.visit(olga)))
    assert (product.claims(tokens)["org_slug"], product.claims(tokens)["amr"]) == ("acme", ["fed"])
    assert [row["tenantSlug"] for row in api_with(tokens).rows("me/principals")] == ["acme"]
    okta.delete()
    assert (
        product.post("/oauth/token", grant_type="refresh_token", refresh_token=tokens["refresh_token"]).status_code
        == 400
    )


def test_it_does_not_change_the_bench_that_an_app_opens_for_the_person(cast, olga):
    product = Product()
    product.sign_in(cast.olga, tenant="globex")
    product.finish(product.visit(olga))
    assert product.claims(product.finish(product.visit(cast.olga.browser, prompt="none")))["org_slug"] == "globex"


def test_an_app_that_wants_a_fresh_sign_in_sends_it_back_to_the_provider(olga):
    assert "prompt=login" in Product().visit(olga, prompt="login")["Location"]


def test_rooms_and_their_streams_follow(cast, olga, okta):
    rooms = {
        each: cast.olga.api.post(f"tenants/{each}/workbenches", {"name": "Plans"}, 201)["id"]
        for each in ("acme", "globex")
    }
    key = olga.session.session_key

    def stream(bench):
        caller = caller_of(look_up(cast.olga.actor.credential, bench)[1], rooms[bench])
        return reopen(Pass(stored_credential(key), key, caller))

    assert (stream("acme").id, stream("globex")) == (rooms["acme"], None)
    assert olga.go(f"/w/{rooms['acme']}/").status_code == 200
    assert page_of(olga.go(f"/w/{rooms['globex']}/")) == LOGIN
    okta.delete()
    assert stream("acme") is None


def test_a_mailed_code_opens_the_rest_and_one_browser_holds_both(cast, olga):
    assert "Email me a code" in olga.go("/t/globex/").text
    olga.send("/accounts/sso/code/", next="/t/globex/")
    olga.api.get("tenants/globex", 404)
    assert "Globex" in olga.enter_code().text
    assert stored_credential(olga.session.session_key).sign_in.methods == ("code", "sso")


def test_someone_elses_own_sign_in_does_not_take_over_the_providers_word(cast, olga):
    olga.by_password(cast.cy)
    assert (olga.address, stored_credential(olga.session.session_key).sign_in.sso) == (cast.cy.email, None)


@pytest.mark.parametrize("own_too", [False, True])
def test_signing_out_ends_it_and_its_app_sign_ins(cast, olga, own_too):
    product = Product()
    tokens = product.finish(product.visit(olga))
    if own_too:
        olga.by_password(cast.olga)
    walk(olga, olga.post("/accounts/logout/"))
    assert olga.address is None
    api_with(tokens).get("me", 401)


def test_its_person_sees_it_and_can_end_it_from_their_own_sign_in(cast, olga, browser):
    browser.send(LOGIN, login=cast.olga.email, password=PASSWORD)
    assert "Only in Acme" in browser.get("/accounts/sessions/").text
    browser.post("/accounts/sessions/")
    assert (olga.address, browser.address) == (None, cast.olga.email)


def test_a_write_by_its_cookie_needs_the_csrf_token(olga):
    strict = Browser(enforce_csrf_checks=True)
    strict.cookies = olga.cookies
    assert refusal(strict.api.post("me/tokens", {"name": "Script"})) == (403, "csrf_failed")


def test_a_live_stream_ends_with_the_connection(committed_cast, twin, issuer, loopback):
    cast = committed_cast
    hold_domain(cast)
    okta, browser = connect(cast, **oidc(issuer)), Browser()
    browser.through(NEW)
    room = f"tenants/acme/workbenches/{cast.ada.api.post('tenants/acme/workbenches', {'name': 'Plans'}, 201)['id']}"
    twin.start("serve", "--workers", "1")
    stream = Stream(twin.client(), room, {"Cookie": f"sessionid={browser.session.session_key}"})
    cast.ada.api.post(f"{room}/messages", text("Before"), 201)
    assert stream.next_text() == "Before"
    okta.delete()
    cast.ada.api.post(f"{room}/messages", text("After"), 201)
    assert stream.next().kind == CLOSED
