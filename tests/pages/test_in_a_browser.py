"""The pages that only a flow leads to, inspected like every other, and what only a browser can show."""

from datetime import UTC, datetime

import pytest
from allauth.mfa.models import Authenticator
from playwright.sync_api import expect

from accesspolicy.actions.creation import create_bench
from accesspolicy.actions.members import create_agent
from accesspolicy.usage.actions.policies import set_expiry
from tenancy.models import Tenant
from tests.conftest import twin_in
from tests.support.apps import Product
from tests.support.cast import PASSWORD
from tests.support.files import upload
from tests.support.oidc import Visitor, provider
from tests.test_every_page import NARROW, Inspector

LONG_NAME = "Donaudampfschifffahrtsgesellschaftskapitaensmuetzenfabrik"


@pytest.fixture(scope="module")
def hub(django_db_setup, tmp_path_factory):
    hub = twin_in(tmp_path_factory.mktemp("hub"))
    with provider() as issuer:
        hub.issuers = {"Corp Id": issuer}
        given = {"ISSUER": issuer, "CLIENT_ID": "hub", "CLIENT_SECRET": "secret"}
        hub.settings |= {f"WORKBENCH_OIDC_CORP_ID_{part}": value for part, value in given.items()}
        try:
            yield hub.start("serve", "--workers", "1", WORKBENCH_WORKER_IN_SERVER="0", WORKBENCH_SIGNUP="open")
        finally:
            hub.stop()


@pytest.fixture
def cast(committed_cast):
    return committed_cast


@pytest.fixture
def open_as(hub, new_browser):
    """Gives `see(text, path)`, which inspects the page that says `text`, and the browser's page."""
    inspectors = []

    def open_browser(person=None, **options):
        inspectors.append(inspector := Inspector(new_browser(hub, person, **options)))

        def see(text, path=None):
            if path:
                inspector.page.goto(path)
            expect(inspector.page.get_by_text(text).locator("visible=true").first).to_be_visible()
            inspector.inspect()

        return see, inspector.page

    yield open_browser
    assert [fault for inspector in inspectors for fault in inspector.faults] == []


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_renaming_and_removing_a_passkey(cast, open_as):
    cast.cy.browser.post("/accounts/reauthenticate/", {"password": PASSWORD})
    key = Authenticator.objects.create(user=cast.cy.user, type="webauthn", data={"name": LONG_NAME, "credential": {}})
    see, _ = open_as(cast.cy)
    see(LONG_NAME, "/accounts/2fa/webauthn/")
    see("Delete my account", "/account/profile/delete/")
    see("Rename", f"/accounts/2fa/webauthn/keys/{key.pk}/edit/")
    see("Remove passkey", f"/accounts/2fa/webauthn/keys/{key.pk}/remove/")


def test_confirming_by_a_mailed_code(cast, open_as):
    cast.nia.user.set_unusable_password()
    cast.nia.user.save()
    see, page = open_as(cast.nia)
    see("code", "/account/profile/delete/")
    page.locator("main form button.wb-primary").click()
    expect(page.locator("[name=code]")).to_be_visible()
    see("code")


@pytest.mark.parametrize(
    ("claims", "path", "field"),
    [
        ({}, "/accounts/3rdparty/signup/", "email"),
        ({"email": "ada@example.com", "email_verified": True}, "/accounts/login/code/confirm/", "code"),
    ],
)
def test_the_steps_after_a_provider(cast, hub, open_as, claims, path, field):
    visitor = Visitor(hub)
    assert visitor.continue_as(field, **claims).url.path == path
    see, page = open_as()
    page.context.add_cookies([{"name": "sessionid", "value": visitor.client.cookies["sessionid"], "url": hub.url}])
    see(field, path)
    expect(page.locator(f"[name={field}]")).to_be_visible()


def test_an_imports_preview_and_result(cast, open_as):
    file = upload("email,name\npat@example.org,Pat\nnobody,\ncy@example.com,\n")
    preview = cast.ben.browser.post("/t/acme/members/import/", {"file": file})["Location"]
    see, _ = open_as(cast.ben)
    see("Invite 1 person", preview)
    see("Download the links", cast.ben.browser.post(preview, {"skip_errors": "on"})["Location"])


def test_the_api_reference(cast, open_as):
    see, _ = open_as()
    see("Authorize", "/api/docs")


def test_an_apps_pages(cast, open_as):
    product = Product()
    cast.cy.join(cast.globex)
    open_as(cast.cy)[0]("Choose an organization", product.start())
    open_as(cast.nia)[0]("Name your organization", product.start())
    see, page = open_as(cast.olga)
    page.goto(f"/admin/apps/{product.app.id}/secret/")
    page.locator("main form button").last.click()
    see("Copy")


def test_pages_that_say_where_things_stand(cast, open_as):
    open_as(cast.sue)[0]("You are suspended", "/t/acme/")
    create_agent(cast.ben.access(cast.acme), name="Deploy", role="admin")
    see, page = open_as(cast.ada)
    see("No longer a member", f"/t/acme/members/{cast.rex.membership(cast.acme).id}/")
    page.goto(f"/t/acme/members/{cast.ben.membership(cast.acme).id}/")
    page.get_by_label("Member: takes part").check()
    press(page, "Save")
    see("Nothing has changed yet")
    page.get_by_label("Keep the tokens").check()
    press(page, "Save")
    expect(page.get_by_text("Saved Ben")).to_be_visible()


def test_long_names_fit_a_phone(cast, open_as):
    long = create_bench(cast.ada.actor, name=LONG_NAME, parent="acme")
    see, page = open_as(cast.ada)
    see("to confirm", f"/t/{long.slug}/settings/delete/")
    see("only owner", "/account/profile/delete/")
    open_as(cast.olga)[0](LONG_NAME, "/admin/audit/")
    see(LONG_NAME, "/t/acme/tenants/")
    assert page.viewport_size == NARROW
    assert page.locator(".wb-tree").evaluate("tree => tree.scrollWidth <= tree.clientWidth")


def test_finding_a_bench_to_move_under(cast, open_as):
    team = create_bench(cast.ada.actor, name="Team", parent="acme")
    office = create_bench(cast.ada.actor, name="Zürich office", parent="acme")
    create_bench(cast.ada.actor, name="Oslo office", parent="acme")
    see, page = open_as(cast.ada)
    page.goto("/t/team/settings/move/")
    page.get_by_label("Search benches").fill("zurich")
    expect(page.locator("#bench-choices").get_by_role("radio")).to_have_count(1)
    page.get_by_label("Zürich office").check()
    see("New parent")
    press(page, "Move")
    expect(page.get_by_text("Moved Team under Zürich office.")).to_be_visible()
    assert Tenant.objects.get(id=team.id).parent == office


def test_times_show_in_the_readers_zone(cast, open_as):
    set_expiry(cast.olga.access(cast.acme), datetime(2099, 1, 1, 20, tzinfo=UTC))
    _, page = open_as(cast.olga, timezone_id="Asia/Tokyo", locale="en-GB")
    page.goto("/t/acme/usage/limits/")
    expect(page.locator(".wb-banner time")).to_contain_text("2 Jan 2099, 05:00")
    expect(page.locator("output")).to_contain_text("2 Jan 2099, 05:00")
