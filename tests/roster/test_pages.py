from datetime import timedelta

import time_machine
from django.utils import timezone
from playwright.sync_api import expect

from accesspolicy.models import Invite
from accesspolicy.roster.models import Upload
from tests.support.files import csv_rows, upload

FILE = "email,name,salary\npat@example.org,<b>Pat</b>,987654\nnobody,,\ncy@example.com,,\n"
PAGE = "/t/acme/members/import/"


def test_preview_then_import_without_scripts(cast):
    browser = cast.ben.browser
    preview = browser.post(PAGE, {"file": upload(FILE)})["Location"]
    text = browser.get(preview).content.decode()
    assert "Invite 1 person" in text
    assert "&lt;b&gt;Pat" in text
    assert b"Nothing was imported" in browser.post(preview).content
    assert not Invite.objects.exists()
    assert b"/invite/wbi_" in browser.post(preview, {"skip_errors": "on"}).content
    assert (Invite.objects.count(), Upload.objects.count()) == (1, 0)


def test_a_bad_file_is_an_error_on_the_form(cast):
    assert b"has no email addresses" in cast.ben.browser.post(PAGE, {"file": upload("name\nPat")}).content


def test_only_an_operator_can_ask_for_accounts(cast):
    for person, button in [(cast.ada, b"Invite 1 person"), (cast.olga, b"Add 1 person")]:
        assert button in person.browser.post(PAGE, {"file": upload(FILE), "accounts": "on"}, follow=True).content


def test_an_abandoned_upload_expires(cast):
    preview = cast.ben.browser.post(PAGE, {"file": upload(FILE)})["Location"]
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        assert cast.ben.browser.get(preview).status_code == 404
        cast.ada.browser.post(PAGE, {"file": upload(FILE)})
    assert Upload.objects.get().user_id == cast.ada.id


def test_a_long_import_in_a_browser(committed_cast, twin, new_browser, tmp_path):
    path = tmp_path / "people.csv"
    path.write_text(FILE + "".join(f"p{number}@example.org\n" for number in range(6000)))
    page = new_browser(twin.start("serve", "--workers", "1"), committed_cast.ben)
    page.goto("/t/acme/members/")
    page.get_by_role("link", name="Import").click()
    page.get_by_label("File").set_input_files(path)
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Skip the row that has an error").check()
    page.get_by_role("button", name="Invite 6,001 people").click()
    page.wait_for_selector("progress[value]")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download the links").click()
    rows = csv_rows(saved.value.path().read_bytes())
    assert len({row["url"] for row in rows if row["outcome"] == "invite"}) == Invite.objects.count() == 6001
    page.reload()
    expect(page.get_by_role("button", name="Preview")).to_be_visible()
    page.context.clear_cookies()
    page.goto(rows[0]["url"])
    expect(page.get_by_role("heading", name="Join Acme")).to_be_visible()
