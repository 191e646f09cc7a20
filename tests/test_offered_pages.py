"""Pages offer only what the viewer can do."""

from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from django.utils import timezone

from accesspolicy.usage.actions.policies import set_expiry
from tests.permissions import all_tables
from tests.support.crawler import crawl
from tests.support.usage import at


def expire():
    set_expiry(at("acme"), timezone.now() - timedelta(days=1))


@pytest.mark.parametrize(("name", "expired"), [("cy", False), ("ben", False), ("cy", True), ("ada", True)])
def test_no_link_leads_to_a_refusal(cast, name, expired):
    for table in all_tables():
        table.furnish(cast)
    if expired:
        expire()
    pages = crawl(getattr(cast, name).browser, ["/t/acme/"], ("/t/acme/",))
    assert "/t/acme/workbenches/" in pages
    assert [path for path, text in pages.items() if 'class="wb-entrance"' in text] == []


def test_an_expired_bench_refuses_before_a_form_is_filled_in(cast):
    forms = [f"/t/acme/{page}/" for page in ("invites/new", "tokens/new-agent", "new-dm", "providers/new")]
    assert {cast.ada.browser.get(path).status_code for path in forms} == {200}
    expire()
    assert {cast.ada.browser.get(path).status_code for path in forms} == {403}


def test_an_expired_bench_offers_only_choices_that_take_access_away(cast):
    def offered(path, selector):
        soup = BeautifulSoup(cast.ada.browser.get(f"/t/acme/{path}").content, "html.parser")
        return [choice["value"] for choice in soup.select(selector)]

    cast.ada.api.patch("tenants/acme/access-policy", {"selfSignup": "open"}, 200)
    expire()
    assert offered(f"members/{cast.ben.membership(cast.acme).id}/", "[name=role]") == ["member", "admin"]
    assert offered("grants/new/", "[name=effect] option") == ["deny"]
    assert offered("who-can-join/", "[name=self_signup]") == ["off", "open"]
    assert cast.ada.browser.post("/t/acme/who-can-join/", {"self_signup": "off"}).status_code == 302
    assert cast.ada.api.get("tenants/acme/access-policy", 200)["selfSignup"] == "off"
