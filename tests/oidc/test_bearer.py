"""An access token at the hub's own API."""

import base64
import json
from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone
from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey

from accesspolicy.actions.creation import create_bench
from accesspolicy.oidc.models import SigningKey
from tenancy.authz.actors import COMMAND_LINE
from tests.permissions import all_tables, body_of, fill
from tests.support.api import Api, refusal
from tests.support.apps import api_with

ORIGIN = {"Origin": "https://product.test"}


@pytest.fixture
def api(tokens):
    return api_with(tokens)


def test_it_is_judged_by_the_persons_present_role(cast, product):
    api, question = api_with(product.sign_in(cast.cy)), {"action": "manage", "resource": "invites"}
    assert api.post("tenants/acme/check", question, 200)["allowed"] is False
    cast.ada.api.patch(f"tenants/acme/members/{cast.cy.membership(cast.acme).id}", {"role": "admin"}, 200)
    assert api.post("tenants/acme/check", question, 200)["allowed"] is True


def test_it_is_for_one_bench_without_those_under_or_above_it(cast, api):
    others = [cast.globex, cast.root, create_bench(COMMAND_LINE, name="Child", parent="acme")]
    for bench in others:
        cast.ada.join(bench, "admin")
    api.get("tenants/acme/members", 200)
    assert {api.get(f"tenants/{bench.id}/members").status_code for bench in others} == {404}


def test_it_reads_the_account_and_all_its_benches(cast, api):
    cast.ada.join(cast.globex)
    assert api.get("me", 200)["id"] == cast.ada.id
    assert {row["tenantSlug"] for row in api.rows("me/principals")} == {"acme", "globex"}


def test_no_other_route_outside_the_bench_takes_it(cast, product):
    """Not even an operator's."""
    cast.olga.join(cast.acme, "owner")
    api, taken = api_with(product.sign_in(cast.olga)), set()
    anything = type("Anything", (dict,), {"__missing__": lambda _, name: "acme"})()
    for table in all_tables():
        for operation, route in table.API.items():
            method, pattern = operation.split()
            if "<tenant>" not in pattern and "anonymous" not in route.allowed:
                response = api.call(method, fill(pattern, anything), body_of(route, anything))
                taken |= set() if response.status_code == 403 else {operation}
    assert taken == {"GET me", "GET me/principals"}


def test_it_has_no_operators_power_even_in_the_root(cast, product):
    api = api_with(product.sign_in(cast.olga, tenant=cast.root.id))
    assert api.get("me", 200)["operator"] is False
    api.get("tenants/acme", 404)
    api.post(f"tenants/{cast.root.id}/invites", {"role": "owner", "email": "heir@example.com"}, 403)


def test_it_moves_its_bench_nowhere_else(cast, product, configure):
    configure(signup_open=True)
    cast.partner.patch("tenants/acme", {"parentId": cast.globex.id}, 200)
    response = api_with(product.sign_in(cast.ada)).patch("tenants/acme", {"parentId": cast.root.id})
    assert response.status_code == 403
    assert cast.partner.get("tenants/acme", 200)["parentId"] == cast.globex.id


def test_it_makes_no_token(api):
    assert refusal(api.post("tenants/acme/agents", {"name": "Helper"})) == (403, "session_required")


def test_it_opens_no_conversation(cast, api):
    room = cast.ada.api.post("tenants/acme/workbenches", {"name": "Plans"}, 201)
    assert api.get(f"tenants/acme/workbenches/{room['id']}/messages").status_code in (403, 404)


def test_it_expires_although_it_was_verified_before(api):
    api.get("me", 200)
    with time_machine.travel(timezone.now() + timedelta(seconds=301)):
        api.get("me", 401)


@pytest.mark.parametrize("kind", ["id_token", "refresh_token"])
def test_no_other_token_of_an_app_passes_for_it(tokens, kind):
    Api(tokens[kind]).get("me", 401)


def _encoded(data):
    return base64.urlsafe_b64encode(json.dumps(data).encode()).rstrip(b"=").decode()


@pytest.mark.filterwarnings("ignore:.*[Kk]ey")
def test_only_the_hubs_own_signature_counts(product, tokens):
    claims, key = product.claims(tokens, "access_token"), SigningKey.objects.get(state="current")
    header, (head, _, signature) = {"typ": "at+jwt", "kid": key.id}, tokens["access_token"].split(".")
    forgeries = [
        f"{_encoded(header | {'alg': 'none'})}.{_encoded(claims)}.",
        f"{_encoded(header | {'alg': 'RS256', 'kid': []})}.{_encoded(claims)}.{signature}",
        f"{head}.{_encoded(claims | {'exp': 2**33})}.{signature}",
        jwt.encode(header | {"alg": "HS256"}, claims, OctKey.import_key(key.public_key[5:])),
        jwt.encode(header | {"alg": "RS256"}, claims, RSAKey.generate_key(2048)),
        "eyJ",
        "eyJé.é.é",
    ]
    assert [Api(forgery).get("me").status_code for forgery in forgeries] == [401] * len(forgeries)


@pytest.mark.parametrize("path", ["/oauth/token", "/oauth/userinfo", "/api/tenants/acme/check"])
@pytest.mark.parametrize(("origin", "allowed"), [("https://product.test", True), ("https://product.test:8", False)])
def test_only_an_apps_origin_passes_a_preflight(product, path, origin, allowed):
    response = Client().options(path, headers={"Origin": origin, "Access-Control-Request-Method": "POST"})
    assert response.get("Access-Control-Allow-Origin") == (origin if allowed else None)
    assert "Access-Control-Allow-Credentials" not in response


def test_an_apps_page_reads_answers_to_a_token_but_never_to_a_cookie(cast, tokens):
    by_token = Api(tokens["access_token"], headers=ORIGIN).get("me")
    by_cookie = Api(client=cast.ada.browser, headers=ORIGIN).get("me")
    assert by_token["Access-Control-Allow-Origin"] == ORIGIN["Origin"]
    assert "Access-Control-Allow-Origin" not in by_cookie
