"""Forms in a real browser, against the real server, over a slow line."""

import re

import pytest
from playwright.sync_api import expect

from accesspolicy.models import Invite
from tenancy.models import Tenant, User
from tests.support.cast import PASSWORD
from tests.support.receivers import MailServer
from tests.support.server import eventually

SIZES = {"desktop": {"width": 1200, "height": 740}, "phone": {"width": 390, "height": 800}}
LATENCY_MILLISECONDS = 150


@pytest.fixture
def mail_server():
    server = MailServer()
    server.start()
    yield server
    server.close()


def slowed(page):
    line = page.context.new_cdp_session(page)
    line.send("Network.enable")
    conditions = {"offline": False, "latency": LATENCY_MILLISECONDS, "downloadThroughput": -1, "uploadThroughput": -1}
    line.send("Network.emulateNetworkConditions", conditions)
    page.set_default_timeout(30_000)
    return page


def see(locator):
    expect(locator).to_be_visible(timeout=30_000)


def tab_to(page, locator):
    """Fails if the keyboard cannot reach it."""
    see(locator)
    page.wait_for_load_state()
    for _ in range(80):
        if locator.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"The keyboard does not reach {locator}")


def press(page, locator):
    tab_to(page, locator)
    page.keyboard.press("Enter")


def type_into(page, label, text):
    tab_to(page, page.get_by_label(label).first)
    page.keyboard.type(text)


def link_mailed_to(mail_server, address, marker):
    def links():
        bodies = [mail.get_body(["plain"]).get_content() for mail in mail_server.messages if address in mail["To"]]
        return [link for body in bodies for link in re.findall(r"http\S+", body) if marker in link]

    return eventually(links)[-1]


def invite_by_keyboard(page, address):
    page.goto("/t/acme/members/")
    press(page, page.get_by_role("link", name="Invite people"))
    see(page.get_by_role("button", name="Create invite link"))
    type_into(page, "Email", address)
    page.keyboard.press("Enter")
    see(page.get_by_label("Invite link"))
    link = page.get_by_label("Invite link").input_value()
    page.reload()
    expect(page.get_by_label("Invite link")).to_have_value(link)
    assert Invite.objects.filter(email=address).count() == 1
    return link


def sign_up_by_keyboard(page, link, address, mail_server):
    page.goto(link)
    press(page, page.get_by_role("link", name="Create an account"))
    type_into(page, "Your name", "Newcomer")
    type_into(page, "Password", PASSWORD)
    page.keyboard.press("Enter")
    page.goto(link_mailed_to(mail_server, address, "confirm-email"))
    press(page, page.get_by_role("button", name="Confirm"))
    see(page.get_by_text("You are a member"))
    assert User.objects.filter(email=address, memberships__tenant__slug="acme").count() == 1


def click_twice_on_new_bench(page, name):
    page.goto("/admin/tenants/new/")
    page.get_by_label("Name").fill(name)
    # In one turn of the page's own loop, so that no answer can come between the clicks and the look.
    clicks = """button => {
      let sent = 0;
      addEventListener("submit", (event) => (sent += !event.defaultPrevented));
      button.click(), button.click();
      return [sent, button.ariaBusy, getComputedStyle(button).cursor];
    }"""
    assert page.get_by_role("button", name="Create bench").evaluate(clicks) == [1, "true", "progress"]
    see(page.get_by_text(f"Created {name}."))
    assert Tenant.objects.filter(name=name).count() == 1


def send_again_after_a_lost_answer(page, name):
    page.goto("/admin/tenants/new/")
    page.get_by_label("Name").fill(name)
    lose = """({form}) =>
      fetch("", {method: "POST", body: new URLSearchParams(new FormData(form)), redirect: "manual"})"""
    page.get_by_role("button", name="Create bench").evaluate(lose)
    page.get_by_role("button", name="Create bench").click()
    see(page.get_by_text(f"Created {name}."))
    assert Tenant.objects.filter(name=name).count() == 1


def save_in_two_tabs(page, name):
    other = page.context.new_page()
    for tab in (page, other):
        tab.goto("/t/acme/settings/")
    other.get_by_label("Name").fill(f"{name} theirs")
    other.get_by_label("Monogram").fill(name[0])
    other.get_by_role("button", name="Save").click()
    see(other.get_by_text("Saved."))
    page.get_by_label("Name").fill(name)
    page.get_by_role("button", name="Save").click()
    see(page.get_by_text(f"Someone changed this to “{name} theirs”"))
    expect(page.get_by_label("Name")).to_be_focused()
    page.keyboard.press("Enter")
    see(page.get_by_text("Saved."))
    assert Tenant.objects.filter(slug="acme").values_list("name", "monogram").get() == (name, name[0])


def import_more_than_can_be_mailed(page, path, prefix):
    path.write_text("".join(f"{prefix}{number}@example.org\n" for number in range(120)))
    page.goto("/t/acme/members/import/")
    page.get_by_label("File", exact=True).set_input_files(path)
    page.get_by_role("button", name="Preview").click()
    see(page.get_by_text("too few for this file"))
    page.get_by_label("Mail each person").check()
    page.get_by_role("button", name="Invite 120 people").click()
    see(page.get_by_role("alert").filter(has_text="can mail 100 invites a day"))
    page.get_by_label("Mail each person").uncheck()
    page.get_by_role("button", name="Invite 120 people").click()
    page.get_by_role("link", name="Done").click()
    see(page.get_by_text(f"{prefix}119@example.org"))
    assert Invite.objects.filter(email__startswith=prefix).count() == 120


def test_forms_over_a_slow_line(committed_cast, twin, new_browser, mail_server, tmp_path, subtests):
    # Only a bench that someone made for themselves has a cap on mail.
    Tenant.objects.filter(slug="acme").update(landed_by=committed_cast.ada.user)
    hub = twin.start("serve", "--workers", "1", EMAIL_URL=mail_server.url, WORKBENCH_BASE_URL=twin.url)
    for size, viewport in SIZES.items():
        admin, operator, newcomer = (
            slowed(new_browser(hub, person, viewport=viewport))
            for person in (committed_cast.ben, committed_cast.olga, None)
        )
        with subtests.test(f"{size}: inviting and signing up by keyboard"):
            address = f"new.{size}@example.com"
            sign_up_by_keyboard(newcomer, invite_by_keyboard(admin, address), address, mail_server)
        with subtests.test(f"{size}: a double click"):
            click_twice_on_new_bench(operator, f"Double {size}")
        with subtests.test(f"{size}: two tabs"):
            save_in_two_tabs(admin, size.title())
    with subtests.test("phone: a lost answer"):
        send_again_after_a_lost_answer(operator, "Lost")
    with subtests.test("phone: an import"):
        import_more_than_can_be_mailed(admin, tmp_path / "people.csv", "imported")
    assert "Traceback" not in hub.log
