"""A newcomer's first minutes, in a real browser against the real server."""

import re

from playwright.sync_api import expect

from tests.support.cast import PASSWORD


def sign_up(hub, page, name, address):
    page.get_by_label("Your name").fill(name)
    page.get_by_label("Email").fill(address)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_text("printed in the terminal")).to_be_visible()
    page.goto(hub.mailed_link(address))
    page.get_by_role("button", name="Confirm").click()


def test_from_an_empty_hub_to_a_second_member_and_the_notice(deployment, new_browser):
    hub = deployment.start("dev")
    ada = new_browser(hub)
    requested = []
    ada.on("request", lambda request: requested.append(request.url))
    ada.goto("/")
    sign_up(hub, ada, "Ada", "ada@example.com")
    expect(ada).to_have_url("/t/workbench/")
    expect(ada.get_by_text("You are an owner")).to_be_visible()

    ada.get_by_role("link", name="Give it a name and an icon").click()
    ada.get_by_label("Monogram").fill("好")
    ada.get_by_role("radio", name="Green").check()
    ada.get_by_role("button", name="Save").click()
    expect(ada.locator("#switcher summary .wb-avatar.wb-green")).to_have_text("好")

    ada.get_by_role("link", name="People").click()
    ada.get_by_role("link", name="Invite people").click()
    ada.get_by_role("button", name="Create invite link").click()
    ada.get_by_role("button", name="Copy").click()
    expect(ada.get_by_role("button", name="Copied")).to_be_visible()
    link = ada.evaluate("navigator.clipboard.readText()")

    ben = new_browser(hub)
    ben.goto(link)
    ben.get_by_role("link", name="Create an account").click()
    sign_up(hub, ben, "Ben", "ben@example.com")
    expect(ben.get_by_text("You are a member")).to_be_visible()
    expect(ben.get_by_role("link", name="Audit log")).to_have_count(0)

    hub.stop()
    hub.start("dev", WORKBENCH_SIGNUP="closed")
    ada.get_by_role("link", name="People").click()
    expect(ada.get_by_role("row", name=re.compile("ben@example.com"))).to_be_visible()
    ada.get_by_role("link", name="Who can join").click()
    expect(ada.locator("#signup-notice")).to_have_count(0)
    ada.get_by_label("Anyone with a verified address").check()
    ada.get_by_role("button", name="Save").click()
    expect(ada.locator("#signup-notice")).to_contain_text("WORKBENCH_SIGNUP=open")

    ada.goto("/api/docs")
    expect(ada.locator(".opblock-summary-description").first).to_be_visible()
    assert all(url.startswith((hub.url, "data:")) for url in requested)
    assert "Traceback" not in hub.log
