"""Any site can send a browser to a stranger's connection, whose provider answers at once."""

import pytest

from tests.support.apps import query_of, walk
from tests.support.sso import NEW, connect, hold_domain, oidc, page_of

FROM_ANOTHER_SITE = {"Sec-Fetch-Site": "cross-site"}


def sent_through(browser, email):
    leaving = browser.get("/sso/acme/?next=/t/acme/members/", headers=FROM_ANOTHER_SITE)
    return walk(browser, browser.get(browser.consent(leaving, email)))


def test_nobody_is_signed_in_until_they_press_a_button(okta, browser):
    page = sent_through(browser, NEW)
    assert (browser.address, f"Continue as {NEW}" in page.text) == (None, True)
    assert (page_of(browser.send(page_of(page))), browser.address) == ("/t/acme/members/", NEW)


def test_someone_who_is_signed_in_already_is_not_asked(okta, browser):
    browser.through(NEW)
    assert page_of(sent_through(browser, NEW)) == "/t/acme/members/"


@pytest.mark.parametrize(("bench", "told"), [("acme", True), ("globex", False)])
def test_a_provider_is_told_only_an_address_at_its_own_domains(cast, okta, issuer, bench, told):
    hold_domain(cast, "globex", "example.org")
    connect(cast, "globex", **oidc(issuer))
    sent = query_of(cast.olga.browser.get(f"/sso/{bench}/")["Location"])
    assert sent.get("login_hint") == (cast.olga.email if told else None)
