"""A customer sets everything up from the pages alone, on the real server and in a real browser."""

import sqlite3
import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.cast import PASSWORD
from tests.support.environment import PROJECT, free_port
from tests.support.identity_providers import name_server, saml_provider
from tests.support.mfa import code
from tests.support.server import Deployment, eventually, own_hub
from tests.support.sso import web

CUSTOMERS = """
from accesspolicy.actions.creation import create_bench
from accesspolicy.signin.signup import set_up
from tenancy.authz.actors import COMMAND_LINE
from tests.support.cast import Person

set_up(email="olga@example.net")
for bench, owner, domain in ("Acme", "ada", "example.com"), ("Globex", "gus", "example.org"):
    Person.create(owner, domain).join(create_bench(COMMAND_LINE, name=bench), "owner")
"""


@pytest.fixture(scope="module")
def hub(chromium, tmp_path_factory):
    with name_server() as zone:
        settings = {"WORKBENCH_DNS_SERVERS": "{}:{}".format(*zone.address), "WORKBENCH_SSO_PRIVATE_HOSTS": "127.0.0.1"}
        with own_hub(tmp_path_factory.mktemp("hub"), **settings) as hub:
            hub.zone = zone
            hub.start("dev").run("shell", "--command", CUSTOMERS)
            yield hub
            assert "Traceback" not in hub.log


@pytest.fixture
def product(hub, tmp_path):
    """The example product."""
    url = f"http://127.0.0.1:{(port := free_port())}/"
    settings = hub.run("app", "create", "Ledger", f"--redirect-uri={url}callback", f"--home-url={url}")
    product = Deployment(tmp_path, [sys.executable], **dict(line.split("=", 1) for line in settings.splitlines()))
    product.url = url
    product.spawn("-m", "flask", "--app", PROJECT / "docs/examples/product/app.py", "run", "--port", str(port))
    try:
        eventually(lambda: "Running on" in product.log, 90)
        yield product
    finally:
        product.stop()


@pytest.fixture
def open_page(hub, new_browser):
    def open_page():
        page = new_browser(hub)
        # The mock provider's page names a stylesheet on the internet.
        page.route(lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost"), lambda route: route.abort())
        return page

    return open_page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def copied(page, label):
    return page.get_by_label(label, exact=True).input_value()


def sign_in_as_owner(page, address):
    page.goto(f"/accounts/login/?email={address}")
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    press(page, "Sign in")


def prove(hub, page, domain):
    follow(page, "Security")
    follow(page, "Domains")
    page.get_by_label("Add a domain").fill(domain)
    press(page, "Add")
    hub.zone.publish({"name": copied(page, "Record name"), "value": copied(page, "Record value")})
    press(page, "Verify")
    expect(page.get_by_text(f"{domain} is verified")).to_be_visible()


def new_connection(page, name, protocol):
    follow(page, "Single sign-on")
    follow(page, "Connect a provider")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label(protocol).check()
    press(page, "Continue")


def at_the_provider(page, issuer, subject, **claims):
    web.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
    page.locator("input[name=sub]").fill(subject)
    page.locator("input[name=sub]").press("Enter")


def test_from_a_domain_to_a_colleague_in_the_product_and_out_again(hub, product, issuer, open_page):
    ada = open_page()
    sign_in_as_owner(ada, "ada@example.com")
    prove(hub, ada, "example.com")
    new_connection(ada, "Okta", "OpenID Connect")
    for label, value in ("Issuer", issuer), ("Client ID", "hub"), ("Client secret", "s3cret"):
        ada.get_by_label(label, exact=True).fill(value)
    press(ada, "Save")
    press(ada, "Test")
    at_the_provider(ada, issuer, "00u1", email="ada@example.com", name="Ada")
    expect(ada.get_by_role("heading", name="The test passed")).to_be_visible()
    follow(ada, "Back to single sign-on")
    ada.goto("/accounts/2fa/totp/activate/")
    ada.get_by_label("Password", exact=True).fill(PASSWORD)
    press(ada, "Confirm")
    ada.locator("input[name=code]").fill(code(copied(ada, "Key")))
    press(ada, "Turn on")
    ada.goto("/t/acme/sso/")
    ada.get_by_label("Require single sign-on").check()
    press(ada, "Save")
    expect(ada.get_by_text("Single sign-on is now required")).to_be_visible()
    follow(ada, "Directory")
    follow(ada, "New SCIM token")
    ada.get_by_role("main").get_by_role("textbox").fill("Okta")
    press(ada, "Create token")
    directory = hub.client(copied(ada, "Token"))
    scim_id = directory.post("/scim/v2/Users", json={"userName": "noor@example.com"}).raise_for_status().json()["id"]

    noor = open_page()
    noor.goto(product.url)
    follow(noor, "Sign in")
    noor.get_by_label("Email").fill("noor@example.com")
    press(noor, "Continue")
    follow(noor, "Continue with Okta")
    at_the_provider(noor, issuer, "00u2", email="noor@example.com")
    expect(noor.get_by_text("noor@example.com, with the role member")).to_be_visible()
    assert noor.request.get("/api/tenants/acme").status == 200
    noor.goto("/account/")
    expect(noor.get_by_role("button", name="Email me a code")).to_be_visible()

    operations = [{"op": "replace", "value": {"active": False}}]
    patch = {"schemas": ["urn:ietf:params:scim:api:messages:2.0:PatchOp"], "Operations": operations}
    directory.patch(f"/scim/v2/Users/{scim_id}", json=patch).raise_for_status()
    assert noor.request.get("/api/tenants/acme").status == 404
    with closing(sqlite3.connect(product.directory / "ledger.sqlite3", isolation_level=None)) as ledger:
        ledger.execute("UPDATE sessions SET tokens = json_set(tokens, '$.expires_at', 0)")
    noor.goto(product.url)
    expect(noor.get_by_role("heading", level=1)).to_have_text("Welcome to Ledger")


def test_saml_from_another_site_whose_post_brings_no_cookie(hub, open_page, tmp_path):
    gus, posts = open_page(), []
    sign_in_as_owner(gus, "gus@example.org")
    prove(hub, gus, "example.org")
    new_connection(gus, "Entra", "SAML")
    with saml_provider(tmp_path, host="localhost") as idp:
        idp.hub_metadata, idp.person = (
            web.get(copied(gus, "Entity ID")).text,
            ("subject-1", {"mail": ["li@example.org"]}),
        )
        gus.get_by_label("Metadata URL").fill(f"{idp.url}/metadata")
        press(gus, "Save")
        press(gus, "Test")
        expect(gus.get_by_role("heading", name="The test passed")).to_be_visible(timeout=30_000)
        li = open_page()
        li.on("request", lambda request: request.method == "POST" and posts.append(request.url))
        li.goto("/sso/globex/", wait_until="commit")
        li.wait_for_url("**/t/globex/")
    assert len(posts) == 2
