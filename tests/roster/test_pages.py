from datetime import timedelta

import time_machine
from django.utils import timezone
from playwright.sync_api import expect

from accesspolicy.models import Invite
from accesspolicy.roster import uploads
from accesspolicy.roster.models import Upload
from tenancy.models import Tenant
from tests.support.files import csv_rows, upload

FILE = "email,name,salary\npat@example.org,<b>Pat</b>,987654\nnobody,,\ncy@example.com,,\n"
PAGE = "/t/acme/members/import/"


def addresses(count):
    return "".join(f"p{number}@example.org\n" for number in range(count))


def test_preview_then_import_without_scripts(cast):
    browser = cast.ben.browser
    preview = browser.post(PAGE, {"file": upload(FILE)})["Location"]
    text = browser.get(preview).content.decode()
    assert "Invite 1 person" in text
    assert "&lt;b&gt;Pat" in text
    assert b"Nothing was imported" in browser.post(preview).content
    assert not Invite.objects.exists()
    assert b"/invite/wbi_" in browser.post(preview, {"skip_errors": "on"}, follow=True).content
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
        uploads.prune()
    assert not Upload.objects.exists()


def test_a_person_keeps_only_their_latest_uploads(cast):
    previews = [cast.ben.browser.post(PAGE, {"file": upload(FILE)})["Location"] for _ in range(4)]
    assert [cast.ben.browser.get(preview).status_code for preview in previews] == [404, 200, 200, 200]


def test_the_encoding_can_be_chosen(cast):
    content = "email,name\npat@example.org,Jiří".encode("cp1250")
    assert b"does not say its encoding" in cast.ben.browser.post(PAGE, {"file": upload(content)}).content
    preview = cast.ben.browser.post(PAGE, {"file": upload(content), "encoding": "windows-1250"}, follow=True)
    assert "Jiří" in preview.text


def test_confirming_twice_leads_to_one_import(cast):
    preview = cast.ben.browser.post(PAGE, {"file": upload("pat@example.org")})["Location"]
    first, second = (cast.ben.browser.post(preview)["Location"] for _ in range(2))
    assert (first, Invite.objects.count()) == (second, 1)
    assert first.removeprefix("/t/acme/members/") in cast.ben.browser.get(PAGE).text


def test_the_mail_cap_is_told_before_and_when_it_refuses(cast):
    Tenant.objects.filter(id=cast.acme.id).update(landed_by=cast.ada.user)
    preview = cast.ben.browser.post(PAGE, {"file": upload(addresses(300))})["Location"]
    assert "has 100 left today: too few for this file" in cast.ben.browser.get(preview).text
    assert "Pass the links on yourself" in cast.ben.browser.post(preview, {"send": "on"}).text
    assert not Invite.objects.exists()


def test_a_mailed_import_in_a_browser_over_a_line_that_is_cut(committed_cast, twin, new_browser, tmp_path):
    path = tmp_path / "people.csv"
    path.write_text(FILE + addresses(150))
    page = new_browser(twin.start("serve", "--workers", "1"), committed_cast.ben)
    page.goto("/t/acme/members/")
    page.get_by_role("link", name="Import").click()
    page.get_by_label("File", exact=True).set_input_files(path)
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Skip the row that has an error").check()
    page.get_by_label("Mail each person").check()

    def lose_the_answer(route):
        route.fetch(max_redirects=0)
        route.abort()

    page.route(page.url, lose_the_answer, times=1)
    page.get_by_role("button", name="Invite 151 people").click()
    expect(page.get_by_text("The hub did not answer")).to_be_visible()
    page.get_by_role("button", name="Invite 151 people").click()
    page.get_by_role("link", name="Done").click()
    expect(page.get_by_text("p149@example.org")).to_be_visible()

    page.get_by_role("link", name="Import").click()
    page.get_by_role("link", name="people.csv").click()
    with page.expect_download() as saved:
        page.get_by_role("link", name="Download the links").click()
    rows = csv_rows(saved.value.path().read_bytes())
    assert len({row["url"] for row in rows if row["outcome"] == "invite"}) == Invite.objects.count() == 151
    assert twin.mailed_link("p149@example.org") == rows[-1]["url"]
