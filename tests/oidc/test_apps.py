"""Apps and their signing keys, as an operator manages them."""

import re
from datetime import timedelta

import pytest
import time_machine
from django.test import Client
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from joserfc import jws
from joserfc.errors import InvalidKeyIdError

from accesspolicy.oidc import keys
from accesspolicy.oidc.models import App, SigningKey
from accesspolicy.oidc.uris import clean_uri, origin_of
from tenancy.errors import Invalid
from tenancy.models import AuditEvent
from tests.support.api import refusal
from tests.support.apps import CALLBACK, HOME, Product, api_with


def published():
    return {key["kid"] for key in Client().get("/oauth/jwks").json()["keys"]}


def key_of(tokens):
    return jws.extract_compact(tokens["id_token"].encode()).headers()["kid"]


def test_the_secret_is_shown_once_and_kept_nowhere(cast):
    made = cast.partner.post("apps", {"name": "Product", "redirectUris": [CALLBACK]}, 201)
    secret = made.pop("clientSecret")
    assert cast.partner.get(f"apps/{made['id']}", 200) == made
    assert secret not in str([*App.objects.values(), *AuditEvent.objects.values()])


def test_a_public_app_has_no_secret(cast):
    made = cast.partner.post("apps", {"name": "Product", "redirectUris": [CALLBACK], "public": True}, 201)
    assert made["clientSecret"] is None
    assert refusal(cast.partner.post(f"apps/{made['id']}/secret")) == (409, "public_app")


def test_a_new_secret_takes_the_place_of_the_old_and_sign_ins_stay(cast, product, tokens):
    secret = cast.partner.post(f"apps/{product.app.id}/secret", status=200)["clientSecret"]
    refresh = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
    assert product.post("/oauth/token", **refresh).status_code == 401
    assert product.post("/oauth/token", **refresh, client_secret=secret).status_code == 200


@pytest.mark.parametrize(
    "uri",
    [
        "http://product.test/callback",
        "http://localhost.product.test/",
        "http://localhost@product.test/",
        "http://product.test\\.localhost/",
        "https://*.product.test/",
        "https://product.test/#part",
        "https://product.test/a b",
        "https://product.test:99999/",
        "javascript://localhost/%0aalert(1)",
        "/callback",
        "",
    ],
)
def test_an_unsafe_address_is_refused(cast, uri):
    body = {"name": "Product", "redirectUris": [uri]}
    assert cast.partner.post("apps", body, 400).items() >= {"code": "invalid_url", "field": "redirectUris"}.items()


@pytest.mark.parametrize(
    ("uri", "origin"),
    [
        (" http://localhost:3000/callback ", "http://localhost:3000"),
        ("http://[::1]:80/", "http://[::1]"),
        ("https://Product.test:443/?a=b", "https://product.test"),
    ],
)
def test_an_address_has_the_origin_that_a_browser_sends(uri, origin):
    assert origin_of(clean_uri(uri, field="redirectUris")) == origin


@given(st.sampled_from(["", "http://", "https://"]), st.text("a.:/[]@%1 \\\n"))
def test_any_address_is_refused_or_is_one_word_with_an_origin(start, rest):
    try:
        uri = clean_uri(start + rest, field="redirectUris")
    except Invalid:
        return
    assert uri.split() == [uri]
    assert origin_of(uri).startswith("http")


def test_a_change_is_recorded_and_null_clears_the_home(cast):
    app = Product(home_url=HOME).app
    assert cast.partner.patch(f"apps/{app.id}", {"name": "Renamed"}, 200)["homeUrl"] == HOME
    assert cast.partner.patch(f"apps/{app.id}", {"homeUrl": None}, 200)["homeUrl"] is None
    changes = AuditEvent.objects.filter(action="app.updated").order_by("created_at")
    assert [event.after for event in changes] == [{"name": "Renamed"}, {"homeUrl": None}]


def test_the_page_makes_an_app_and_shows_settings_to_paste(cast):
    page = cast.olga.browser.post("/admin/apps/new/", {"name": "Product", "redirect_uris": f"{CALLBACK}\r\n\r\n{HOME}"})
    app = App.objects.get()
    assert app.redirect_uris.split() == [CALLBACK, HOME]
    assert re.search(f"OIDC_CLIENT_ID={app.id}\nOIDC_CLIENT_SECRET=wbs_", page.text)
    assert "wbs_" not in cast.olga.browser.get(f"/admin/apps/{app.id}/").text


def test_the_command_manages_an_app(cast, command):
    lines = dict(line.split("=") for line in command("app", "create", "Product", "--redirect-uri", CALLBACK).split())
    app_id = lines["OIDC_CLIENT_ID"]
    command("app", "update", app_id, "--home-url", HOME)
    assert command("app", "show", app_id, "--json").items() >= {"homeUrl": HOME, "redirectUris": [CALLBACK]}.items()
    assert command("app", "rotate-secret", app_id) != lines["OIDC_CLIENT_SECRET"]
    command("app", "delete", app_id)
    assert command("app", "list", "--json") == []


def test_a_benchs_pages_link_back_to_each_app_with_a_home(cast, product):
    Product("Reports", home_url=HOME)
    page = cast.cy.browser.get("/t/acme/").text
    assert f'href="{HOME}?tenant=acme"' in page
    assert "Back to Product" not in page


def test_sessions_lists_a_persons_own_sign_ins(cast, tokens):
    assert "Product, in Acme" in cast.ada.browser.get("/accounts/sessions/").text
    assert "Product, in Acme" not in cast.ben.browser.get("/accounts/sessions/").text


def test_private_keys_are_sealed_and_never_published(product):
    assert all(key.private_key.startswith("fernet:") for key in SigningKey.objects.all())
    assert {name for key in Client().get("/oauth/jwks").json()["keys"] for name in key}.isdisjoint("dpq")


def test_a_rotation_signs_with_a_key_that_apps_have_already(product, tokens, command):
    known = published()
    new_key = command("app", "rotate-keys")
    assert key_of(tokens) != new_key == key_of(product.refresh(tokens))
    assert new_key in known


def test_tokens_outlive_a_rotation(cast, product, tokens):
    cast.partner.post("signing-keys/rotate", status=200)
    assert product.claims(tokens)["sub"] == api_with(tokens).get("me", 200)["id"]


def test_a_retired_key_is_withdrawn_after_the_overlap(cast, tokens):
    cast.olga.browser.post("/admin/signing-keys/rotate/")
    with time_machine.travel(timezone.now() + timedelta(days=8)):
        assert key_of(tokens) not in published()
        keys.prune()
    assert SigningKey.objects.count() == 2


def test_after_a_leak_every_key_is_replaced_and_sign_ins_stay(cast, product, tokens):
    leaked = published()
    cast.partner.post("signing-keys/rotate", {"immediately": True}, 200)
    assert leaked.isdisjoint(published())
    api_with(tokens).get("me", 401)
    with pytest.raises(InvalidKeyIdError):
        product.claims(tokens)
    api_with(product.refresh(tokens)).get("me", 200)
