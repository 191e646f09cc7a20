"""From the invite mail to the settings page, a customer reads only the product's name and word."""

import re
from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from django.core import mail
from django.template import engines
from django.template.base import TextNode
from django.test import Client
from django.utils import timezone

from accesspolicy.usage.actions.policies import set_expiry
from accesspolicy.usage.billing.warnings import warn_owners
from tenancy.outbox.mail import as_delivery, as_message
from tests.support.branding import brand
from tests.support.cast import PASSWORD
from tests.support.environment import PROJECT
from tests.support.usage import at, child, entitle
from tests.test_every_page import itinerary

OURS = re.compile(r".{0,40}(\bWorkbench\b|\b[Bb]ench(es)?\b|\b[Aa] organization|#4f46e5).{0,40}")
READ_ALOUD = ("aria-label", "placeholder", "title", "alt", "data-label")


@pytest.fixture
def orbit(cast):
    brand(name="Orbit", color="#0f766e", bench_word="organization")


def read(html):
    soup = BeautifulSoup(html, "html.parser")
    # What the API calls things stays as it is.
    for unread in soup.select("script, code, pre, textarea"):
        unread.decompose()
    # The audit log shows stored values, and a workbench is also a kind of room.
    for unread in soup.select('[data-label="Details"]'):
        unread.decompose()
    for event in soup.select('[data-label="Event"] strong, .wb-rows strong'):
        event.string = event.text.removeprefix("Workbench ")
    attributes = [tag[name] for name in READ_ALOUD for tag in soup.select(f"[{name}]")]
    return "\n".join([soup.get_text("\n"), *attributes, *(style.text for style in soup.select("style"))])


def leaks(texts):
    return sorted({f"{where}: {found[0].strip()}" for where, text in texts for found in OURS.finditer(text)})


def test_every_page_that_a_customer_can_open(cast, orbit):
    visits = itinerary(cast)
    del visits[cast.olga]
    texts = []
    for person, paths in visits.items():
        client = person.browser if person else Client()
        texts += [(path, read(client.get(path, follow=True).content)) for path in paths]
    assert {"/accounts/login/", "/t/acme/settings/", "/t/acme/tenants/new/", "/nowhere/"} <= dict(texts).keys()
    assert not leaks(texts), "\n".join(leaks(texts))
    assert [path for path, text in texts if "Orbit" not in text] == []


def sent():
    """As the worker sends it."""
    return [as_message(as_delivery(message)) for message in mail.outbox]


def test_mail_from_invite_to_reset(cast, orbit):
    cast.ada.api.post("tenants/acme/invites", {"email": "new@example.com", "send": True}, 201)
    visitor = Client()
    visitor.get(re.search(r"/invite/\S+", mail.outbox[0].body)[0])
    visitor.post("/accounts/signup/", {"email": "new@example.com", "password1": PASSWORD})
    for address in (cast.cy.email, "nobody@example.com"):
        Client().post("/accounts/password/reset/", {"email": address})
    entitle("acme", childTenants=1)
    child("team", "acme")
    set_expiry(at("acme"), timezone.now() + timedelta(days=1))
    warn_owners()
    messages = sent()
    assert len(messages) >= 5
    for message in messages:
        [(html, kind)] = message.alternatives
        assert not leaks(enumerate([message.from_email, message.subject, message.body, read(html), html]))
        assert (kind, "Orbit" in message.subject, message.from_email[:7]) == ("text/html", True, "Orbit <")
        assert "#0f766e" in html


def test_the_written_text_of_every_template_of_mail_and_pages(orbit):
    """Covers the branches and the mails that no walk reaches."""
    engine, folder = engines["django"].engine, PROJECT / "templates"
    names = [str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()]
    assert "invites/mail.txt" in names
    written = [
        (name, re.sub(r'<code>.*?</code>|\b(class|value|name|id|form|href|hx-\w+)="[^"]*', "", node.s))
        for name in names
        for node in engine.get_template(name).nodelist.get_nodes_by_type(TextNode)
    ]
    assert not leaks(written)


NAMES = ["Bench", "Workbench", "New bench", "A bench in the park"]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_that_someone_chose_stays_as_it_is(cast, orbit, name):
    browser = cast.ada.browser
    created = read(browser.post("/t/acme/tenants/new/", {"name": name, "slug": "own"}, follow=True).content)
    assert f"Created {name}." in created
    assert f"New organization under {name}" in read(browser.get("/t/own/tenants/new/").content)
    room = BeautifulSoup(
        browser.post("/t/own/new-workbench/", {"name": name, "visibility": "bench"}, follow=True).content, "html.parser"
    )
    assert room.title.text.strip() == f"{name} · {name} · Orbit"
    cast.ada.api.post("tenants/own/invites", {"email": "new@example.com", "send": True}, 201)
    [message] = sent()
    assert (message.subject, f"join {name} as" in message.body) == (f"Join {name} on Orbit", True)


def test_a_refusal_takes_the_word_around_a_users_text(cast, orbit):
    cast.ada.api.post("tenants/acme/providers", {"name": "bench", "baseUrl": "https://example.com"}, 201)
    page = cast.ada.browser.post("/t/acme/providers/new/", {"name": "bench", "base_url": "https://example.com"})
    assert "This organization already has a provider named “bench”." in read(page.content)


def test_the_api_keeps_its_own_words(cast, orbit):
    assert cast.ada.api.get("tenants/acme", 200)["kind"] == "bench"


def test_the_products_name_is_text(cast):
    brand(name="<b>R&D</b>")
    page = Client().get("/accounts/login/").content.decode()
    assert "&lt;b&gt;R&amp;D&lt;/b&gt;" in page
    assert "<b>" not in page
    Client().post("/accounts/password/reset/", {"email": cast.cy.email})
    [message] = sent()
    assert "on <b>R&D</b>:" in message.body
    assert "<b>" not in message.alternatives[0][0]
