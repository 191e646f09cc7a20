"""The real server, against providers that the test starts on loopback."""

import contextlib
import itertools
import json
import socket
import time

import flask
import httpx
import jwt
import pytest
from allauth.socialaccount.models import SocialAccount
from django.utils import timezone

from tenancy.actions.accounts import create_account
from tenancy.authz.actors import COMMAND_LINE
from tenancy.models import AuditEvent, User
from tests.conftest import twin_in
from tests.support.cast import PASSWORD, Person
from tests.support.mfa import code, give_factor
from tests.support.oidc import Visitor, provider

CODE_PAGE = "/accounts/login/code/confirm/"
CHECK_YOUR_EMAIL = "/accounts/confirm-email/"
NEW = "new@example.com"


def trickle(config):
    def spaces():
        for _ in range(30):
            time.sleep(0.5)
            yield " "

    return flask.Response(itertools.chain(spaces(), [json.dumps(config)]), content_type="application/json")


VARIANTS = {
    "Corp Id": {},
    "Google": {},
    "Trickling": {"openid_config": trickle},
    "No Userinfo": {"openid_config": lambda config: {k: v for k, v in config.items() if k != "userinfo_endpoint"}},
    "Bare Userinfo": {"userinfo": lambda claims: {"sub": claims["sub"]}},
    "Confused": {"userinfo": lambda claims: claims | {"sub": "someone-else"}},
    # As Entra's /common does, it publishes a template. The mock's port stands for the tenant's id.
    "Common": {"openid_config": lambda config: config | {"issuer": "http://127.0.0.1:{tenantid}"}},
}


@pytest.fixture(scope="module")
def issuers():
    with contextlib.ExitStack() as stack:
        found = {name: stack.enter_context(provider(**changes)) for name, changes in VARIANTS.items()}
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        yield found | {"Down": f"{found['Corp Id']}/missing", "Silent": f"http://127.0.0.1:{silent.getsockname()[1]}"}


def serve(directory, issuers, **hub_settings):
    hub = twin_in(directory)
    hub.issuers = issuers
    for name, issuer in issuers.items():
        key = name.upper().replace(" ", "_")
        given = {"ISSUER": issuer, "CLIENT_ID": key, "CLIENT_SECRET": "secret"}
        hub.settings |= {f"WORKBENCH_OIDC_{key}_{part}": value for part, value in given.items()}
    try:
        yield hub.start("serve", "--workers", "1", WORKBENCH_WORKER_IN_SERVER="0", **hub_settings)
    finally:
        hub.stop()


@pytest.fixture(scope="module")
def closed_hub(django_db_setup, tmp_path_factory, issuers):
    yield from serve(tmp_path_factory.mktemp("closed"), issuers)


@pytest.fixture(scope="module")
def hub(django_db_setup, tmp_path_factory, issuers):
    open_to = {"WORKBENCH_SIGNUP": "open", "WORKBENCH_ALLOWED_EMAIL_DOMAINS": "example.com"}
    yield from serve(tmp_path_factory.mktemp("open"), issuers, **open_to)


@pytest.fixture(autouse=True)
def cast(committed_cast):
    return committed_cast


@pytest.fixture
def visitor(hub):
    return Visitor(hub)


def identities(address):
    return sorted(SocialAccount.objects.filter(user__email=address).values_list("uid", flat=True))


def invited(hub, cast, **fields):
    visitor = Visitor(hub)
    visitor.client.get(f"/invite/{cast.partner.post('tenants/acme/invites', fields, 201)['token']}/")
    return visitor


def test_a_closed_hub_makes_no_account(closed_hub):
    assert "Signup is closed" in Visitor(closed_hub).verified_as(NEW).text
    assert not User.objects.filter(email=NEW).exists()


def test_an_invite_opens_a_closed_hub(closed_hub, cast):
    visitor = invited(closed_hub, cast, email=NEW)
    assert visitor.verified_as("New@Example.com", name="New Person").url.path == "/t/acme/"
    assert (visitor.me["email"], visitor.me["name"], visitor.benches) == (NEW, "New Person", ["acme"])


def test_an_invite_opens_it_to_no_other_address(closed_hub, cast):
    page = invited(closed_hub, cast, email=NEW).verified_as("wrong@example.com")
    assert (page.status_code, "This invite is for another email address" in page.text) == (403, True)
    assert not User.objects.filter(email="wrong@example.com").exists()


def test_on_an_open_hub_another_address_goes_on_without_the_invite(hub, cast):
    visitor = invited(hub, cast, email=NEW)
    visitor.submit(visitor.verified_as("other@example.com"), "Use another address, without the invite")
    visitor.verified_as("other@example.com")
    assert visitor.benches == ["workbench"]


def test_the_gate_refuses_another_domain(visitor):
    page = visitor.verified_as("out@example.org")
    assert (page.status_code, "cannot join by themselves" in page.text) == (403, True)


def test_a_connected_identity_signs_in_whatever_its_address_now_is(hub, visitor):
    Visitor(hub).verified_as(NEW, subject="1")
    visitor.verified_as("renamed@example.com", subject="1")
    assert visitor.me["email"] == NEW


@pytest.mark.parametrize("verified", [True, False])
def test_a_second_identity_with_the_same_address_is_refused(hub, visitor, verified):
    Visitor(hub).verified_as(NEW, subject="1")
    page = visitor.continue_as("2", email=NEW, email_verified=verified)
    assert (page.status_code, "another identity" in page.text) == (403, True)
    assert (visitor.me, identities(NEW)) == (None, ["1"])


@pytest.mark.parametrize("kind", ["has a password", "has signed in", "operator", "unverified claim"])
def test_the_first_link_takes_a_mailed_code(cast, visitor, kind):
    user = cast.cy.user if kind == "has a password" else create_account(COMMAND_LINE, email=NEW)
    if kind == "has signed in":
        User.objects.filter(id=user.id).update(last_login=timezone.now())
    if kind == "operator":
        Person(user).join(cast.root, "owner")
    page = visitor.continue_as("1", email=user.email, email_verified=kind != "unverified claim")
    assert (page.url.path, visitor.me, identities(user.email)) == (CODE_PAGE, None, [])
    visitor.submit(page, "Confirm", code=visitor.mailed_code(user.email))
    assert (visitor.me["id"], visitor.me["emailVerified"], identities(user.email)) == (user.id, True, ["1"])
    recorded = AuditEvent.objects.filter(target_id=user.id).order_by("-created_at").values_list("action", flat=True)
    assert list(recorded[:2]) == ["user.signed_in", "user.identity_connected"]


def test_the_first_link_drops_a_password_that_was_imported_with_an_unverified_address(visitor):
    user = create_account(COMMAND_LINE, email=NEW, password_hash=f"pbkdf2_sha256$1$salt${'A' * 43}=")
    visitor.submit(visitor.verified_as(NEW), "Confirm", code=visitor.mailed_code(NEW))
    user.refresh_from_db()
    assert (visitor.me["id"], user.has_usable_password()) == (user.id, False)


def test_an_unused_account_opens_to_a_verified_address(visitor):
    imported = create_account(COMMAND_LINE, email=NEW)
    visitor.verified_as(NEW)
    assert (visitor.me["id"], visitor.me["emailVerified"]) == (imported.id, True)
    assert NEW in visitor.client.get("/accounts/3rdparty/").text


def test_three_wrong_codes_end_the_attempt(cast, visitor):
    page = visitor.verified_as(cast.cy.email)
    for guess in ("AAAA-AAAA", "BBBB-BBBB", "CCCC-CCCC", visitor.mailed_code(cast.cy.email)):
        visitor.submit(page, "Confirm", code=guess)
    assert (visitor.me, identities(cast.cy.email)) == (None, [])


def test_an_account_is_sent_five_codes_at_most(hub, cast):
    assert [Visitor(hub).verified_as(cast.cy.email).status_code for _ in range(6)] == [200] * 5 + [429]


def test_the_code_does_not_skip_a_second_factor(cast, visitor):
    give_factor(cast.cy)
    page = visitor.verified_as(cast.cy.email)
    second_step = visitor.submit(page, "Confirm", code=visitor.mailed_code(cast.cy.email))
    assert (visitor.me, identities(cast.cy.email)) == (None, [])
    visitor.submit(second_step, "Sign in", code=code())
    assert (visitor.me["id"], identities(cast.cy.email)) == (cast.cy.id, ["cy"])


def test_a_connected_identity_does_not_skip_it_either(hub, visitor):
    Visitor(hub).verified_as(NEW)
    give_factor(Person(User.objects.get(email=NEW)))
    assert (visitor.verified_as(NEW).url.path, visitor.me) == ("/accounts/2fa/authenticate/", None)


def test_of_two_identities_waiting_for_a_code_only_one_is_connected(hub, cast):
    waiting = []
    for subject in "12":
        visitor = Visitor(hub)
        page = visitor.verified_as(cast.cy.email, subject=subject)
        waiting.append((visitor, page, visitor.mailed_code(cast.cy.email)))
    assert [visitor.submit(page, "Confirm", code=mailed).status_code for visitor, page, mailed in waiting] == [200, 403]
    assert (waiting[1][0].me, identities(cast.cy.email)) == (None, ["1"])


def test_the_accounts_own_sign_in_links_it_too(hub, visitor):
    visitor.submit(visitor.client.get("/accounts/signup/"), "Create account", email=NEW, password1=PASSWORD)
    visitor.verify(NEW)
    visitor = Visitor(hub)
    sign_in = visitor.submit(visitor.verified_as(NEW), "Sign in another way, then connect")
    connections = visitor.submit(sign_in, "Sign in", login=NEW, password=PASSWORD)
    assert identities(NEW) == []
    visitor.submit(visitor.verified_as(NEW, page=connections.url.path, verb="Connect"), "Confirm", password=PASSWORD)
    assert identities(NEW) == ["new"]


def id_token_login(hub, subject, address, *, tamper=lambda id_token: id_token):
    """As an app that signed in at the provider by itself."""
    issuer, client = hub.issuers["Corp Id"], {"client_id": "CORP_ID", "redirect_uri": "http://127.0.0.1/app"}
    httpx.put(f"{issuer}/users/{subject}", json={"email": address, "email_verified": True})
    query = client | {"response_type": "code", "scope": "openid email"}
    back = httpx.URL(httpx.post(f"{issuer}/oauth2/authorize", params=query, data={"sub": subject}).headers["Location"])
    grant = client | {"grant_type": "authorization_code", "code": back.params["code"], "client_secret": "secret"}
    id_token = httpx.post(f"{issuer}/oauth2/token", data=grant).json()["id_token"]
    token = {"client_id": "CORP_ID", "id_token": tamper(id_token)}
    body = {"provider": "corp-id", "process": "login", "token": token}
    return hub.client().post("/api/auth/app/v1/auth/provider/token", json=body)


def test_an_app_needs_the_code_too(hub, cast, visitor):
    pending = id_token_login(hub, "1", cast.cy.email).json()
    assert {"id": "login_by_code", "is_pending": True} in pending["data"]["flows"]
    done = hub.client().post(
        "/api/auth/app/v1/auth/code/confirm",
        json={"code": visitor.mailed_code(cast.cy.email)},
        headers={"X-Session-Token": pending["meta"]["session_token"]},
    )
    assert (done.json()["data"]["user"]["id"], identities(cast.cy.email)) == (cast.cy.id, ["1"])


def test_an_app_is_refused_a_second_identity(hub):
    assert id_token_login(hub, "1", NEW).status_code == 200
    refused = id_token_login(hub, "2", NEW)
    assert (refused.status_code, refused.json()["errors"][0]["code"]) == (400, "identity_mismatch")


@pytest.mark.parametrize(("key", "algorithm"), [(None, "none"), ("not the provider's key" * 2, "HS256")])
def test_an_apps_token_needs_the_providers_signature(hub, key, algorithm):
    def sign_again(id_token):
        return jwt.encode(jwt.decode(id_token, options={"verify_signature": False}), key, algorithm)

    refused = id_token_login(hub, "1", NEW, tamper=sign_again)
    assert (refused.status_code, refused.json()["errors"][0]["code"]) == (400, "invalid_token")


def redirect_to_provider(visitor, name):
    visitor.client.get("/accounts/login/")
    form = {"provider": name, "process": "login", "callback_url": "/healthz"}
    form["csrfmiddlewaretoken"] = visitor.client.cookies["csrftoken"]
    return visitor.client.post("/api/auth/browser/v1/auth/provider/redirect", data=form)


@pytest.mark.parametrize(("address", "error"), [(NEW, "identity_mismatch"), ("out@example.org", "signup_closed")])
def test_a_web_app_gets_a_refusal_at_its_callback(hub, visitor, address, error):
    Visitor(hub).verified_as(NEW, subject="1")
    claims = {"email": address, "email_verified": True}
    back = visitor.consent(redirect_to_provider(visitor, "corp-id"), "2", "Corp Id", claims)
    assert back.url.params["error"] == error


@pytest.mark.parametrize(("name", "status"), [("", 401), ("nope", 401), ("openid_connect", 401), ("down", 502)])
def test_a_web_app_that_names_no_working_provider_gets_the_error_page(visitor, name, status):
    page = redirect_to_provider(visitor, name)
    assert (page.status_code, "That sign-in did not work" in page.text) == (status, True)


@pytest.mark.parametrize("name", ["Down", "Silent", "Trickling"])
def test_a_provider_that_does_not_answer_is_given_up_on(visitor, name):
    page = visitor.submit(visitor.client.get("/accounts/login/"), f"Continue with {name}")
    assert (page.status_code, "did not answer" in page.text) == (502, True)


def test_an_id_token_from_another_sign_in_is_refused(visitor):
    page = visitor.submit(visitor.client.get("/accounts/login/"), "Continue with Corp Id")
    assert page.url.params["nonce"]
    swapped = visitor.client.get(page.url.copy_set_param("nonce", "another"))
    visitor.consent(swapped, "1", "Corp Id", {"email": NEW, "email_verified": True})
    assert (visitor.me, identities(NEW)) == (None, [])


def test_an_unverified_address_takes_a_link(visitor):
    assert (visitor.continue_as("1", email=NEW).url.path, visitor.me) == (CHECK_YOUR_EMAIL, None)
    visitor.verify(NEW)
    assert (visitor.benches, identities(NEW)) == (["workbench"], ["1"])


def test_in_another_browser_the_link_leads_to_a_password(hub, visitor):
    Visitor(hub).continue_as("1", email=NEW)
    visitor.submit(visitor.verify(NEW), "Set password", password1=PASSWORD, password2=PASSWORD)
    assert visitor.benches == ["workbench"]


def test_or_to_the_provider_again(hub, visitor):
    Visitor(hub).continue_as("1", email=NEW)
    visitor.continue_as("1", email=NEW, page=visitor.verify(NEW).url.path, verb="Or continue with")
    assert (visitor.benches, identities(NEW)) == (["workbench"], ["1"])


def test_a_strangers_identity_does_not_survive_the_owners_click(hub, visitor):
    stranger = Visitor(hub)
    stranger.continue_as("stranger", email=NEW)
    visitor.verify(NEW)
    assert (stranger.continue_as("stranger", email=NEW).url.path, stranger.me, identities(NEW)) == (CODE_PAGE, None, [])


def test_nor_the_owners_verified_sign_in(hub, visitor):
    Visitor(hub).continue_as("stranger", email=NEW)
    visitor.verified_as(NEW)
    assert (visitor.benches, identities(NEW)) == (["workbench"], ["new"])


def test_a_strangers_password_does_not_survive_the_owners_unverified_sign_in(hub, visitor):
    stranger = Visitor(hub)
    stranger.submit(stranger.client.get("/accounts/signup/"), "Create account", email=NEW, password1=PASSWORD)
    visitor.continue_as("1", email=NEW)
    assert "Choose a password" in visitor.verify(NEW).text
    assert not User.objects.get(email=NEW).has_usable_password()


def test_a_typed_address_passes_the_gate(visitor):
    form = visitor.submit(visitor.continue_as("1"), "Create account", email="a@example.org")
    assert "cannot join by themselves" in form.text


def test_a_typed_address_can_be_corrected(visitor):
    page = visitor.submit(visitor.continue_as("1"), "Create account", email="typo@example.com")
    visitor.submit(page, "Change address", email=NEW)
    visitor.verify(NEW)
    assert (visitor.me["email"], identities(NEW)) == (NEW, ["1"])


def test_google_does_not_verify_an_outside_address(visitor):
    assert (visitor.verified_as(NEW, via="Google").url.path, visitor.me) == (CHECK_YOUR_EMAIL, None)


@pytest.mark.parametrize("via", ["No Userinfo", "Bare Userinfo"])
def test_the_id_tokens_claims_are_enough(visitor, via):
    visitor.continue_as("1", via=via, email=NEW, xms_edov=True, given_name="New", family_name="Person")
    assert (visitor.me["email"], visitor.me["name"]) == (NEW, "New Person")


def test_userinfo_about_someone_else_is_refused(visitor):
    assert (visitor.verified_as(NEW, via="Confused").status_code, visitor.me) == (401, None)


def test_an_issuer_for_any_tenant_works(hub, visitor):
    visitor.continue_as("1", via="Common", email=NEW, xms_edov=True, tid=hub.issuers["Common"].rpartition(":")[2])
    assert visitor.me["email"] == NEW


@pytest.mark.parametrize("claims", [{}, {"tid": "another"}])
def test_its_token_must_come_from_the_tenant_that_it_names(visitor, claims):
    assert (visitor.verified_as(NEW, via="Common", **claims).status_code, visitor.me) == (401, None)
