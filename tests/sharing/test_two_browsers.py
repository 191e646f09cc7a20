"""Two benches share a workbench, in real browsers against the real server."""

from playwright.sync_api import expect

from tests.support.cast import Person
from tests.support.rooms import Launch, text

HOSTILE = "<img src=x onerror=alert(1)> **hello**"


def say(page, words, label="Message"):
    page.get_by_label(label, exact=True).fill(words)
    page.get_by_label(label, exact=True).press("Enter")


def test_they_share_talk_and_the_page_goes_dark_on_removal(committed_cast, twin, new_browser):
    cast, val = committed_cast, Person.create("val")
    val.join(cast.globex)
    hub = twin.start()
    ada, gus, visitor = (new_browser(hub, person) for person in (cast.ada, cast.gus, val))

    ada.goto("/t/acme/connections/")
    ada.get_by_label("Connect with another bench").fill("globex")
    ada.get_by_role("button", name="Offer trust").click()
    expect(ada.get_by_text("Waiting for them to accept")).to_be_visible()
    gus.goto("/t/globex/connections/")
    gus.get_by_role("button", name="Accept").click()
    expect(gus.get_by_text("Mutual")).to_be_visible()

    ada.get_by_role("link", name="Workbenches").click()
    ada.get_by_role("link", name="New workbench").click()
    ada.get_by_label("Name").fill("Launch")
    ada.get_by_role("button", name="Create workbench").click()
    ada.get_by_role("link", name="Details and settings").click()
    ada.get_by_role("link", name="Share with a bench").click()
    ada.get_by_label("Globex").check()
    ada.get_by_role("button", name="Share").click()
    ada.get_by_role("link", name="Conversation").click()

    gus.reload()
    gus.get_by_role("link", name="Choose people").click()
    gus.get_by_role("button", name="Add Val").click()
    expect(gus.get_by_text("Added Val")).to_be_visible()
    visitor.goto("/t/globex/workbenches/")
    visitor.get_by_role("link", name="shared via parent").click()

    say(ada, "Welcome")
    expect(visitor.get_by_role("log")).to_contain_text("Welcome")
    visitor.get_by_label("Message", exact=True).fill("H")
    expect(ada.get_by_text("Val is typing")).to_be_visible()
    say(visitor, HOSTILE)
    theirs = ada.locator(".chat-message", has_text=HOSTILE)
    expect(theirs.locator(".chat-bench")).to_have_text("G")
    expect(theirs.locator("img")).to_have_count(0)

    with visitor.expect_file_chooser() as chooser:
        visitor.get_by_role("button", name="Attach a file").click()
    chooser.value.set_files({"name": "plan.txt", "mimeType": "text/plain", "buffer": b"A plan"})
    visitor.get_by_role("button", name="Send").click()
    with ada.expect_download() as download:
        ada.get_by_role("link", name="plan.txt").click()
    assert download.value.path().read_bytes() == b"A plan"

    ada.get_by_role("button", name="Start a poll").click()
    ada.get_by_label("Question", exact=True).fill("When?")
    ada.get_by_label("Options").fill("Monday\nFriday\n")
    ada.get_by_role("button", name="Post").click()
    visitor.get_by_role("button", name="Friday").click()
    expect(ada.get_by_text("1 vote")).to_be_visible()

    theirs.hover()
    theirs.get_by_role("button", name="Reply in thread").click()
    say(ada, "Between us", "Reply")
    expect(ada.get_by_role("log", name="Replies")).to_contain_text("Between us")
    expect(ada.get_by_role("button", name="1 reply")).to_be_visible()
    ada.get_by_role("button", name="Close thread").click()
    say(ada, "Goodbye")
    expect(visitor.get_by_role("log")).to_contain_text("Goodbye")
    expect(visitor.locator("body")).not_to_contain_text("Between us")

    gus.get_by_role("link", name="Remove Val").click()
    gus.get_by_role("button", name="Remove").click()
    expect(visitor.get_by_text("You no longer have access")).to_be_visible()
    expect(visitor.locator("body")).not_to_contain_text("Welcome")
    assert "Traceback" not in hub.log


def test_a_guest_scrolls_back_and_misses_nothing_across_a_restart(committed_cast, twin, new_browser):
    cast, launch = committed_cast, Launch(committed_cast)
    for number in range(60):
        launch.say(f"Number {number}")
    hub = twin.start()
    gia = new_browser(hub, cast.gia, viewport={"width": 390, "height": 800})
    gia.goto("/")
    gia.get_by_role("link", name="Launch").click()
    expect(gia.get_by_text("Number 59")).to_be_in_viewport()
    gia.get_by_text("Number 10").scroll_into_view_if_needed()
    expect(gia.locator(".chat-message")).to_have_count(60)

    hub.stop()
    say(gia, "Kept for later")
    expect(gia.locator(".chat-pending")).to_contain_text("cannot be reached")
    cast.val.api.post(f"{launch.shared}/messages", text("While it was away"), 201)
    hub.start()
    expect(gia.get_by_text("While it was away")).to_have_count(1, timeout=15_000)
    expect(gia.locator(".chat-message", has_text="Kept for later")).to_be_in_viewport()
    expect(gia.locator(".chat-message")).to_have_count(62)
