"""An operator with no shell answers three tickets."""

import json

from django.contrib.auth.hashers import make_password
from playwright.sync_api import expect

from tenancy.models import User
from tests.support.cast import PASSWORD
from tests.support.everything import places_holding
from tests.support.mfa import give_factor


def test_a_lost_phone_a_puzzled_customer_and_a_request_to_be_forgotten(committed_cast, twin, new_browser):
    cast = committed_cast
    give_factor(cast.cy)
    # The real server does not know the quick hash of the tests.
    User.objects.filter(id=cast.cy.id).update(password=make_password(PASSWORD, hasher="argon2"))
    twin.start("serve", "--workers", "1", WORKBENCH_WORKER_IN_SERVER="0")
    desk, cy = new_browser(twin, cast.olga), new_browser(twin)

    def follow(name):
        desk.get_by_role("link", name=name, exact=True).click()

    def press(name):
        desk.get_by_role("button", name=name, exact=True).click()

    desk.goto("/admin/accounts/?q=cy@")
    follow("Open")
    follow("Reset")
    press("Reset two-step verification")
    expect(desk.get_by_text("Two-step verification is off for them.")).to_be_visible()
    cy.goto("/account/profile/data/")
    cy.fill("[name=login]", cast.cy.email)
    cy.fill("[name=password]", PASSWORD)
    cy.keyboard.press("Enter")
    with cy.expect_download() as download:
        cy.get_by_role("link", name="Download").click()
    assert json.loads(download.value.path().read_bytes())["account"]["email"] == cast.cy.email

    follow("View as")
    desk.get_by_label("Reason").fill("Cannot find the audit log")
    press("View as them")
    expect(desk.locator("#viewing")).to_contain_text(cast.cy.email)
    expect(desk.get_by_role("link", name="Audit log")).to_have_count(0)
    press("Stop viewing")

    follow("Erase")
    desk.get_by_label("to confirm").fill(cast.cy.email)
    press("Erase")
    expect(desk.get_by_text("They are erased.")).to_be_visible()
    assert places_holding(cast.cy.email) == set()
