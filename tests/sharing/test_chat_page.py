"""The conversation page in a real browser: on a slow line, on a phone, and by keyboard alone."""

import re

import pytest
from playwright.sync_api import expect

from tests.sharing.test_two_browsers import say
from tests.support.rooms import text
from tests.test_every_page import NARROW, WIDE, Inspector

POLLED = 15_000


@pytest.fixture
def open_room(committed_cast, committed_launch, twin, new_browser):
    """Opens Launch as ada, with latency added to every request. axe's findings fail the test."""
    inspectors = []

    def open_page(**options):
        page = new_browser(twin.start("serve", "--workers", "1"), committed_cast.ada, **options)
        network = page.context.new_cdp_session(page)
        network.send("Network.enable")
        slow = {"offline": False, "latency": 120, "downloadThroughput": -1, "uploadThroughput": -1}
        network.send("Network.emulateNetworkConditions", slow)
        inspectors.append(inspector := Inspector(page))
        page.goto(f"/w/{committed_launch.id}/")
        return page, lambda: inspector.look(page.viewport_size, dark=options.get("is_mobile", False), exclude=[])

    yield open_page
    # The tests cut some requests themselves, and a poll may be on its way as one of them signs out.
    faults = [fault for each in inspectors for fault in each.faults]
    assert [fault for fault in faults if "net::ERR_" not in fault and "status of 401" not in fault] == []


def message(page, words):
    return page.locator(".chat-entries .chat-message", has_text=words)


def lose_the_answer(route):
    route.fetch()
    route.abort()


def test_nothing_typed_is_lost_or_doubled_on_a_bad_line(committed_cast, committed_launch, open_room):
    other = committed_cast.ada.api.post("tenants/acme/workbenches", {"name": "Other"}, 201)["id"]
    page, inspect = open_room(viewport=WIDE)
    box, pending = page.get_by_label("Message", exact=True), page.locator(".chat-pending")

    # Sent during an upload that never ends, and then the room is left.
    page.route("**/blobs", lambda route: None, times=1)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Attach a file").click()
    chooser.value.set_files({"name": "plan.txt", "mimeType": "text/plain", "buffer": b"A plan"})
    box.press("Enter")
    say(page, "During the upload")
    expect(pending).to_contain_text(["Uploading plan.txt", "During the upload"])
    box.fill("A draft for Launch")
    with page.expect_response(f"**/{committed_launch.id}/messages"):
        page.locator(".chat-rail").get_by_role("link", name="Other").click()
    expect(page).to_have_url(f"/t/acme/workbenches/{other}/")
    expect(box).to_have_value("")
    page.locator(".chat-rail").get_by_role("link", name="Launch").click()
    expect(page.locator(".chat-message")).to_contain_text(["plan.txt", "During the upload"])
    expect(box).to_have_value("A draft for Launch")

    page.route("**/api/**/messages", lambda route: route.abort())
    say(page, "Second try")
    expect(pending).to_contain_text("Not sent")
    inspect()
    page.unroute("**/api/**/messages")
    page.get_by_role("button", name="Retry").dblclick()
    expect(message(page, "Second try")).to_be_visible()
    expect(pending).to_have_count(0)

    page.route("**/api/**/messages", lose_the_answer, times=1)
    page.get_by_role("button", name="Start a poll").click()
    page.get_by_label("Question", exact=True).fill("When?")
    page.get_by_label("Options").fill("Monday\nFirday")
    page.get_by_role("button", name="Post").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.get_by_label("Options").fill("Monday\nFriday")
    page.get_by_role("button", name="Post").dblclick()
    expect(page.locator(".chat-option")).to_contain_text(["Monday", "Friday"])
    expect(page.locator(".chat-option")).to_have_count(2)
    rows = committed_cast.ada.api.rows(f"{committed_launch.own}/messages")
    assert [part["kind"] for row in rows for part in row["parts"]] == ["block", "text", "text", "file"]

    box.fill("Not for the next user")
    assert "next user" in page.evaluate("JSON.stringify(localStorage)")
    page.locator("#account-menu summary").click()
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()
    assert "next user" not in page.evaluate("JSON.stringify(localStorage)")


def test_on_a_phone_threads_have_their_own_drafts_and_back_stays_in_the_room(
    committed_cast, committed_launch, open_room
):
    dee, own = committed_cast.dee.api, committed_launch.own
    root = committed_launch.say("First topic")["id"]
    dee.post(f"{own}/messages", text("Second topic"), 201)
    dee.post(f"{own}/threads", text("An answer", messageId=root), 201)
    page, inspect = open_room(viewport=NARROW, is_mobile=True, has_touch=True)
    reply = page.get_by_label("Reply", exact=True)
    expect(page.locator(".chat-new + .chat-message")).to_contain_text("Second topic")
    expect(message(page, "First topic")).to_contain_text("1 new")
    inspect()

    page.get_by_role("button", name="1 new reply in your threads").tap()
    expect(page.get_by_role("log", name="Replies")).to_contain_text("An answer")
    reply.fill("For the first")
    inspect()
    page.go_back()
    expect(reply).to_be_hidden()
    expect(page.get_by_role("button", name="new reply in your threads")).to_have_count(0)
    expect(message(page, "First topic")).not_to_contain_text("1 new")

    message(page, "Second topic").tap()
    message(page, "Second topic").get_by_role("button", name="Reply in thread").tap()
    expect(reply).to_have_value("")
    page.get_by_role("button", name="Close thread").tap()
    page.get_by_role("button", name="1 reply").tap()
    page.reload()
    expect(reply).to_have_value("For the first")
    page.go_back()
    page.get_by_label("Link to this conversation").tap()
    expect(page.get_by_label("Link", exact=True)).to_have_value(re.compile(f"/w/{committed_launch.id}/$"))
    inspect()


def test_by_keyboard_alone_while_the_page_changes_around_it(committed_cast, committed_launch, open_room):
    cast, launch = committed_cast, committed_launch
    dm = cast.cy.api.post("tenants/acme/dms", {"principalId": cast.ada.membership(cast.acme).id}, 201)["id"]
    theirs = f"{launch.guest}/messages/{cast.gia.api.post(f'{launch.guest}/messages', text('Before'), 201)['id']}"
    page, inspect = open_room(viewport=WIDE)
    keys, box = page.keyboard, page.get_by_label("Message", exact=True)

    def press(*names):
        for name in names:
            keys.press(name)

    expect(box).to_be_focused()
    expect(page.locator(".chat-audience")).to_contain_text("1 guest")
    cast.gia.api.patch(theirs, {"text": "After"}, 200)
    expect(message(page, "After")).to_contain_text("(edited)")
    cast.gia.api.delete(theirs, 204)
    expect(page.get_by_role("log")).not_to_contain_text("After")
    cast.gia.browser.post(f"/w/{launch.id}/leave/")
    cast.cy.api.post(f"tenants/acme/workbenches/{dm}/messages", text("Psst"), 201)

    keys.type("Helo\n")
    expect(message(page, "Helo")).to_be_visible()
    press("ArrowUp", "Control+a")
    inspect()
    keys.type("Hello, see https://example.com/plan.\n")
    expect(message(page, "Hello").get_by_role("link")).to_have_attribute("href", "https://example.com/plan")
    expect(box).to_be_focused()

    # The edit comes back on the stream too, and the message is drawn again.
    expect(message(page, "Hello")).to_contain_text("(edited)")
    inspect()
    press("Shift+Tab", "Tab", "Enter")
    expect(page.get_by_label("Reply", exact=True)).to_be_focused()
    keys.type("A reply\n")
    expect(message(page, "Hello")).to_contain_text("1 reply")
    press("Escape")
    expect(box).to_be_focused()

    press("Shift+Tab", "ArrowUp", "ArrowDown", *["Tab"] * 5, "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Hello, see")
    inspect()
    press("Enter")
    expect(page.get_by_role("log").get_by_text("This message was deleted")).to_have_count(2)
    expect(page.locator(".chat-entries .chat-message", has_text="1 reply")).to_be_focused()

    expect(page.locator(".chat-audience")).not_to_contain_text("guest", timeout=POLLED)
    expect(page.locator(".chat-rail").get_by_label("1 unread")).to_be_visible(timeout=POLLED)
