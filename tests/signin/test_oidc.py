"""The real server, against a provider that the test starts on loopback."""

import pytest
from allauth.socialaccount.models import SocialAccount
from bs4 import BeautifulSoup
from oidc_provider_mock import run_server_in_thread

from tenancy.actions.accounts import create_account
from tenancy.authz.actors import COMMAND_LINE
from tenancy.models import User
from tests.support.mfa import code, give_factor


class Visitor:
    def __init__(self, hub):
        self.hub, self.client = hub, hub.client()
        self.client.follow_redirects = True

    def submit(self, page, button, **fields):
        form = BeautifulSoup(page.text, "html.parser").find("button", string=button).find_parent("form")
        hidden = {field["name"]: field.get("value", "") for field in form.select("[type=hidden]")}
        return self.client.post(page.url.join(form.get("action", "")), data=hidden | fields)

    def continue_as(self, subject, *, page="/accounts/login/", button="Continue with Corp Id", **claims):
        self.client.put(f"{self.hub.issuer}/users/{subject}", json=claims).raise_for_status()
        consent = self.submit(self.client.get(page), button)
        assert consent.url.params["code_challenge"]
        return self.client.post(consent.url, data={"sub": subject})

    def verified_as(self, address, **options):
        return self.continue_as(address.partition("@")[0], email=address, email_verified=True, **options)

    @property
    def me(self):
        response = self.client.get("/api/me")
        return response.json() if response.is_success else None

    @property
    def benches(self):
        return [row["tenantSlug"] for row in self.client.get("/api/me/principals").json()["data"]]


@pytest.fixture
def hub(committed_cast, twin):
    with run_server_in_thread() as provider:
        twin.issuer = f"http://127.0.0.1:{provider.server_port}"
        for name, issuer in [("CORP_ID", twin.issuer), ("DOWN", f"{twin.issuer}/missing")]:
            given = {"ISSUER": issuer, "CLIENT_ID": name, "CLIENT_SECRET": "secret"}
            twin.settings |= {f"WORKBENCH_OIDC_{name}_{key}": value for key, value in given.items()}
        yield twin


def test_on_a_closed_hub(hub, committed_cast):
    cast = committed_cast
    hub.start("serve", "--workers", "1")
    assert "Signup is closed" in Visitor(hub).verified_as("new@example.com").text

    link = cast.partner.post("tenants/acme/invites", {"email": "new@example.com"}, 201)["token"]
    invited = Visitor(hub)
    invited.client.get(f"/invite/{link}/")
    assert "This invite is for another email address" in invited.verified_as("wrong@example.com").text
    assert not User.objects.filter(email__in=["new@example.com", "wrong@example.com"]).exists()
    assert invited.verified_as("New@Example.com", name="New Person").url.path == "/t/acme/"
    assert (invited.me["email"], invited.me["name"], invited.benches) == ("new@example.com", "New Person", ["acme"])

    impostor = Visitor(hub)
    impostor.continue_as("impostor", email=cast.ada.email, email_verified=False)
    assert impostor.me is None

    give_factor(cast.ada)
    ada = Visitor(hub)
    second_step = ada.verified_as(cast.ada.email)
    assert ada.me is None
    ada.submit(second_step, "Sign in", code=code())
    assert ada.me["id"] == cast.ada.id

    imported, visitor = create_account(COMMAND_LINE, email="imported@example.com"), Visitor(hub)
    visitor.verified_as(imported.email)
    assert (visitor.me["id"], visitor.me["emailVerified"]) == (imported.id, True)
    assert "imported@example.com" in visitor.client.get("/accounts/3rdparty/").text

    lost = Visitor(hub)
    assert "did not answer" in lost.submit(lost.client.get("/accounts/login/"), "Continue with Down").text


def test_on_an_open_hub(hub):
    hub.start("serve", "--workers", "1", WORKBENCH_SIGNUP="open", WORKBENCH_ALLOWED_EMAIL_DOMAINS="example.com")
    assert "cannot join by themselves" in Visitor(hub).verified_as("out@example.org").text

    silent = Visitor(hub)
    assert "Check your email" in silent.continue_as("silent", email="silent@example.com").text
    assert silent.me is None
    silent.submit(silent.client.get(hub.mailed_link("silent@example.com")), "Confirm")
    assert silent.benches == ["workbench"]

    nameless = Visitor(hub)
    form = nameless.submit(nameless.continue_as("nameless"), "Create account", email="a@example.org")
    assert "cannot join by themselves" in form.text
    assert "Check your email" in nameless.submit(form, "Create account", email="a@example.com").text

    squatter, owner = Visitor(hub), Visitor(hub)
    squatter.continue_as("squatter", email="prize@example.com", email_verified=False)
    owner.verified_as("prize@example.com")
    assert owner.benches == ["workbench"]
    squatter.continue_as("squatter", email="prize@example.com", email_verified=False)
    assert squatter.me is None
    assert [account.uid for account in SocialAccount.objects.filter(user=owner.me["id"])] == ["prize"]

    waiting, owner = Visitor(hub), Visitor(hub)
    waiting.continue_as("waiting", email="victim@example.com", email_verified=False)
    owner.submit(owner.client.get(hub.mailed_link("victim@example.com")), "Confirm")
    assert User.objects.get(email="victim@example.com").email_verified
    waiting.continue_as("waiting", email="victim@example.com", email_verified=False)
    assert waiting.me is None

    for provider in ("", "nope", "openid_connect", "down"):
        form = {
            "csrfmiddlewaretoken": owner.client.cookies["csrftoken"],
            "provider": provider,
            "process": "login",
            "callback_url": "/",
        }
        assert owner.client.post("/api/auth/browser/v1/auth/provider/redirect", data=form).status_code != 500
