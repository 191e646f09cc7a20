"""An account's details, its resets, and who may ask for them."""

import pytest
from authlib.integrations.base_client import OAuthError
from django.core import mail
from django.core.cache import cache

from tenancy.models import AuditEvent, User
from tests.support.api import Api, refusal
from tests.support.apps import Product
from tests.support.cast import PASSWORD
from tests.support.mfa import SECRET, give_factor
from tests.support.signup import ask_for_address, mailed_path, sign_up_and_verify
from tests.support.sso import Browser, confined

CHANGES = [
    ("PATCH", "", {"name": "Other"}),
    ("PATCH", "", {"disabled": True}),
    ("DELETE", "", None),
    ("GET", "/export", None),
    *(("POST", f"/{action}", None) for action in ["password-reset", "mfa-reset", "sign-out", "erase"]),
]


def test_an_account_shows_how_and_where_its_person_signs_in(cast, okta, signed_in):
    browser = signed_in(cast.cy, REMOTE_ADDR="203.0.113.7")
    confined(cast.cy)
    give_factor(cast.cy)
    response = cast.partner.get(f"users/{cast.cy.id}")
    data, sign_in = response.json(), response.json()["signIn"]
    assert [(bench["slug"], bench["role"]) for bench in data["benches"]] == [("acme", "member")]
    assert data["lastSignInAt"]
    assert [factor["type"] for factor in sign_in["factors"]] == ["totp"]
    assert [provider["name"] for provider in sign_in["providers"]] == ["Okta"]
    sessions = {(each["ip"], each["tenantId"]) for each in sign_in["sessions"]}
    assert sessions >= {
        ("203.0.113.7", None),
        (None, cast.acme.id),
    }
    page = cast.olga.browser.get(f"/admin/accounts/{cast.cy.id}/").text
    assert all(words in page for words in ["Acme", "Authenticator app", "Okta", "203.0.113.7"])
    assert not any(secret in page + response.text for secret in [SECRET, browser.session.session_key])


def test_a_password_link_goes_to_the_person_alone(cast):
    assert cast.partner.post(f"users/{cast.cy.id}/password-reset", status=204) is None
    browser, new = Browser(), "quite another passphrase"
    browser.send(browser.get(mailed_path(cast.cy.email))["Location"], password1=new, password2=new)
    assert browser.address == cast.cy.email


def use_password_link(cast):
    cast.partner.post(f"users/{cast.cy.id}/password-reset", status=204)
    browser = Browser()
    browser.send(browser.get(mailed_path(cast.cy.email))["Location"], password1=PASSWORD, password2=PASSWORD)


def reset_factors(cast):
    give_factor(cast.cy)
    cast.partner.post(f"users/{cast.cy.id}/mfa-reset", status=204)


def sign_out(cast):
    cast.partner.post(f"users/{cast.cy.id}/sign-out", status=204)


def disable_and_enable(cast):
    for disabled in (True, False):
        cast.partner.patch(f"users/{cast.cy.id}", {"disabled": disabled}, 200)


@pytest.mark.parametrize("act", [use_password_link, reset_factors, sign_out, disable_and_enable])
def test_it_ends_every_kind_of_session_and_tells_the_person(cast, okta, signed_in, act):
    own, through_provider, product = signed_in(cast.cy), confined(cast.cy), Product()
    tokens, bystander = product.finish(product.visit(own)), signed_in(cast.ben)
    mail.outbox.clear()
    act(cast)
    assert (own.address, through_provider.address, bystander.address) == (None, None, cast.ben.email)
    with pytest.raises(OAuthError, match="invalid_grant"):
        product.refresh(tokens)
    assert {to for message in mail.outbox for to in message.to} == {cast.cy.email}


def test_signing_out_revokes_their_tokens_and_those_that_a_partner_holds_for_them(cast):
    tokens = [cast.cy.api, Api(cast.partner.post(f"users/{cast.cy.id}/tokens", {"name": "Ours"}, 201)["token"])]
    sign_out(cast)
    assert [api.get("me").status_code for api in tokens] == [401, 401]


def test_after_a_reset_of_factors_the_password_is_enough(cast, signed_in):
    reset_factors(cast)
    assert signed_in(cast.cy).address == cast.cy.email
    assert AuditEvent.objects.get(action="user.mfa_reset").actor_kind == "partner"


def test_a_patch_changes_only_what_it_names(cast):
    cast.partner.patch(f"users/{cast.cy.id}", {"externalId": "u-7"}, 200)
    data = cast.partner.patch(f"users/{cast.cy.id}", {"name": " Cyrus "}, 200)
    assert (data["name"], data["externalId"], data["disabled"]) == ("Cyrus", "u-7", False)


def test_a_refused_patch_changes_nothing(cast):
    response = cast.partner.patch(f"users/{cast.cy.id}", {"disabled": True, "name": "x" * 101})
    assert response.status_code == 400
    assert not User.objects.get(id=cast.cy.id).disabled


def test_nobody_else_can_change_an_address(cast):
    assert cast.partner.patch(f"users/{cast.cy.id}", {"email": "mine@example.org"}).status_code == 400


def test_a_partner_can_do_none_of_it_to_an_operator(cast):
    cast.ben.join(cast.root, "owner")
    answers = {refusal(cast.partner.call(method, f"users/{cast.ben.id}{path}", body)) for method, path, body in CHANGES}
    assert answers == {(403, "operator_protected")}
    assert cast.partner.get(f"users/{cast.ben.id}", 200)["signIn"] is None


def test_an_operators_token_can_do_none_of_it(cast):
    answers = {refusal(cast.olga.api.call(method, f"users/{cast.cy.id}{path}", body)) for method, path, body in CHANGES}
    assert answers == {(403, "session_required")}


def test_the_last_operator_stays(cast):
    cast.ben.join(cast.root, "owner")
    olga, own = cast.olga.session, f"users/{cast.olga.id}"
    olga.patch(f"users/{cast.ben.id}", {"disabled": True}, 200)
    leaving = olga.delete(f"tenants/{cast.root.id}/members/{cast.olga.membership(cast.root).id}")
    tries = [olga.patch(own, {"disabled": True}), olga.delete(own), olga.post(f"{own}/erase"), leaving]
    assert set(map(refusal, tries)) == {(409, "last_owner")}


def test_a_person_with_a_factor_changes_their_address(cast, signed_in):
    browser = signed_in(cast.cy)
    give_factor(cast.cy)
    ask_for_address(browser, "cyrus@example.org")
    browser.send(mailed_path("cyrus@example.org"))
    assert browser.address == "cyrus@example.org"


def test_an_unverified_new_address_does_not_keep_its_owner_out(cast, signed_in, configure):
    configure(signup_open=True)
    claimant = signed_in(cast.cy)
    give_factor(cast.cy)
    ask_for_address(claimant, "pat@example.org")
    claimed = mailed_path("pat@example.org")
    cache.clear()
    owner = sign_up_and_verify("pat@example.org").get("me", 200)
    claimant.send(claimed)
    assert (owner["email"], claimant.address) == ("pat@example.org", cast.cy.email)


def test_the_commands(cast, command):
    command("user", "update", cast.cy.email, "--name", "Cyrus", "--external-id", "u-7")
    command("user", "reset-password", cast.cy.id, "--mail")
    command("user", "sign-out", cast.cy.email)
    command("user", "disable", cast.cy.email)
    shown = command("user", "show", cast.cy.email, "--json")
    assert (shown["name"], shown["externalId"], shown["disabled"]) == ("Cyrus", "u-7", True)
    command("user", "enable", cast.cy.email)
    assert "acme (member, active)" in command("user", "show", cast.cy.id)
    assert len(mail.outbox) == 4
