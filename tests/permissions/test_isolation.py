"""One tenant never sees a trace of another."""

import re

import pytest
from bs4 import BeautifulSoup

from tenancy.models import Tenant
from tests.permissions import all_tables
from tests.support.crawler import crawl

MARKER = "zqmarkerzq"


@pytest.fixture
def planted(cast):
    for table in all_tables():
        table.furnish(cast)
        table.plant(cast, MARKER)
    return cast


def traces(pages, cast):
    needles = (MARKER, cast.globex.id, cast.gus.id, cast.gus.email)
    return [path for path, text in pages.items() if any(needle in text.lower() for needle in needles)]


def test_the_crawler_finds_the_marker_where_it_belongs(planted):
    pages = crawl(planted.gus.browser, ["/t/globex/"], "/t/globex/")
    assert {"/t/globex/members/", "/t/globex/invites/", "/t/globex/audit/"} <= set(traces(pages, planted))


@pytest.mark.parametrize("name", ["ada", "ben", "cy"])
def test_no_page_shows_another_tenant(planted, name):
    person = getattr(planted, name)
    person.join(planted.root)
    within = ("/t/", "/account/", "/w/")
    pages = crawl(person.browser, ["/t/acme/", "/account/"], within)
    assert {"/t/acme/members/", "/t/workbench/tenants/", "/account/tokens/"} <= pages.keys()
    # Half of the marker, since a page echoes its search box.
    probes = [f"?q={MARKER[:6]}", f"?tenant__id={planted.globex.id[:-1]}", f"?user__email__startswith={MARKER[:6]}"]
    lists = [path for path in pages if path.count("/") <= 4 and "?" not in path]
    probed = {path + probe: person.browser.get(path + probe).content.decode() for path in lists for probe in probes}
    assert traces(pages | probed, planted) == []


def test_pages_show_names_rather_than_ids(planted):
    pages = crawl(planted.olga.browser, ["/t/acme/", "/admin/"], ("/t/acme/", "/admin/"))
    for path, text in pages.items():
        if text.lstrip().startswith("<!DOCTYPE"):
            soup = BeautifulSoup(text, "html.parser")
            # A webhook delivery's body is shown as it was sent.
            for raw in soup.select("textarea"):
                raw.decompose()
            assert not re.search(r"\b[a-z]{3}_[0-9a-f]{24}\b", soup.get_text()), path


def test_a_hidden_bench_looks_like_a_missing_one(cast):
    for client, hidden, missing in [
        (cast.gus.browser, "/t/acme/members/", "/t/nope/members/"),
        (cast.gus.browser, "/join/acme/", "/join/nope/"),
        (cast.gus.api, "tenants/acme", "tenants/nope"),
        (cast.gus.api, f"tenants/{cast.acme.id}/members", "tenants/tnt_0/members"),
    ]:
        first, second = client.get(hidden), client.get(missing)
        assert (first.status_code, first.content) == (404, second.content)


def test_a_look_up_in_the_query_string_reveals_no_address(cast):
    def names(query):
        soup = BeautifulSoup(cast.cy.browser.get(f"/t/acme/members/?{query}").content, "html.parser")
        return [cell.text for cell in soup.select("td strong")]

    assert names("user__email__startswith=ada") == names("user__email__startswith=zzz") == names("")
    assert names("q=ada@") == []
    assert b"ada@example.com" not in cast.cy.browser.get("/t/acme/members/").content


def test_two_tabs_on_two_benches_never_cross(cast):
    cast.ada.join(cast.globex, "admin")
    browser = cast.ada.browser
    browser.get("/t/acme/settings/")
    assert b'href="/t/globex/members/"' in browser.get("/t/globex/settings/").content
    saved = browser.post("/t/acme/settings/", {"name": "Renamed", "slug": "acme", "color": "blue"})
    assert saved["Location"] == "/t/acme/settings/"
    assert dict(Tenant.objects.exclude(parent=None).values_list("slug", "name")) == {
        "acme": "Renamed",
        "globex": "Globex",
    }


def test_names_stay_text(cast):
    hostile = "<img src=x onerror=alert(1)>"
    cast.ada.api.patch("tenants/acme", {"name": hostile}, 200)
    cast.cy.session.patch("me", {"name": hostile}, 200)
    cast.ada.session.post("tenants/acme/agents", {"name": hostile}, 201)
    cast.ada.api.post(
        "tenants/acme/grants", {"role": "member", "effect": "deny", "action": hostile, "resource": hostile}, 201
    )
    cast.olga.join(cast.acme)
    pages = crawl(cast.olga.browser, ["/t/acme/", "/admin/", "/account/"], ("/t/acme/", "/admin/", "/account/"))
    assert "&lt;img src=x" in pages["/t/acme/members/"]
    # An export is a file to save, not a page.
    assert [path for path, text in pages.items() if "<img src=x" in text and not path.endswith("/export/")] == []
