import pytest

from tenancy.branding.sections import Section
from tests.permissions import all_tables
from tests.support.api import refusal
from tests.support.branding import brand
from tests.support.crawler import crawl
from tests.support.forms import forms_in, soup

# For each section, a page, and requests that make something new there.
SECTIONS = {
    "workbenches": ("workbenches/", [("tenants/acme/workbenches", {"name": "Plans"})]),
    "children": ("tenants/", [("tenants", {"name": "Team", "parentId": "acme"})]),
    "connections": ("connections/", [("tenants/acme/federation", {"targetTenantId": "globex"})]),
    "catalog": ("providers/", [("tenants/acme/providers", {"name": "llm", "baseUrl": "https://example.com"})]),
    "tokens": (
        "tokens/",
        [("tenants/acme/agents", {"name": "Job"}), ("tenants/acme/tokens", {"name": "More", "principalId": "<bot>"})],
    ),
    "groups": ("groups/", [("tenants/acme/groups", {"name": "Sales"})]),
    "usage": ("usage/", []),
}
each_section = pytest.mark.parametrize("section", SECTIONS)


def make(cast, section):
    bot = cast.agent.member.id
    return [
        cast.ada.session.post(path, {key: value.replace("<bot>", bot) for key, value in body.items()})
        for path, body in SECTIONS[section][1]
    ]


def give_features(cast, *features):
    cast.partner.patch("tenants/acme/policies/entitlements", {"features": list(features)}, 200)


@each_section
def test_off_hides_a_section_from_customers_but_not_from_operators(cast, section):
    path = f"/t/acme/{SECTIONS[section][0]}"
    assert path in cast.ada.browser.get("/t/acme/members/").content.decode()
    brand(sections={section: "off"})
    assert path not in cast.ada.browser.get("/t/acme/members/").content.decode()
    assert cast.ada.browser.get(path).status_code == 404
    assert "hidden from customers" in cast.olga.browser.get(path).content.decode()
    assert {response.status_code for response in make(cast, section)} <= {201}


@pytest.mark.parametrize("kept", [(), ("workbenches", "groups"), ("connections", "children")], ids=str)
def test_no_link_leads_into_a_hidden_section(cast, kept):
    for table in all_tables():
        table.furnish(cast)
    brand(sections={section.value: "off" for section in Section if section not in kept})
    pages = crawl(cast.ada.browser, ["/t/acme/", "/account/"], ("/t/acme/", "/account/", "/w/"))
    assert "/t/acme/members/" in pages
    assert [path for path, text in pages.items() if "Page not found" in text] == []


@each_section
def test_a_feature_is_needed_to_make_something_new(cast, section):
    path = f"/t/acme/{SECTIONS[section][0]}"
    brand(sections={section: "feature:pro"})
    give_features(cast, "other")
    assert "plan does not include “pro”" in cast.ada.browser.get(path).content.decode()
    for response in make(cast, section):
        assert (*refusal(response), response.json()["feature"]) == (403, "feature_required", "pro")

    give_features(cast, "pro")
    assert "plan does not include" not in cast.ada.browser.get(path).content.decode()
    assert {response.status_code for response in make(cast, section)} <= {201}


@pytest.mark.parametrize("page", ["workbenches", "tenants", "providers", "tokens", "groups", "sso", "scim", "webhooks"])
def test_no_button_offers_what_the_plan_would_refuse(cast, page):
    def new_buttons():
        return soup(cast.olga.browser.get(f"/t/acme/{page}/")).select("main a.wb-button[href*=new]")

    cast.olga.join(cast.acme, "owner")
    assert new_buttons()
    brand(sections={section.value: "feature:pro" for section in Section})
    assert new_buttons() == []


@pytest.mark.parametrize("page", ["domains", "connections"])
def test_no_form_offers_what_the_plan_would_refuse(cast, page):
    browser, path = cast.ada.browser, f"/t/acme/{page}/"
    assert forms_in(browser, browser.get(path))
    brand(sections={section.value: "feature:pro" for section in Section})
    assert forms_in(browser, browser.get(path)) == []


def test_a_benchs_webhook_needs_its_feature(cast):
    brand(sections={"webhooks": "feature:pro"})
    response = cast.ada.session.post("tenants/acme/webhooks", {"url": "https://acme.example.com/hook"})
    assert refusal(response) == (403, "feature_required")


def test_what_exists_goes_on_working_without_the_feature(cast):
    group = cast.ada.api.post("tenants/acme/groups", {"name": "Sales"}, 201)
    brand(sections={"groups": "feature:pro", "tokens": "feature:pro"})
    cast.bot.get("tenants/acme", 200)
    cast.ada.api.patch(f"tenants/acme/groups/{group['id']}", {"name": "Support"}, 200)
    cast.ada.api.delete(f"tenants/acme/groups/{group['id']}", 204)


def test_the_root_needs_no_feature(cast):
    brand(sections={"children": "feature:pro"})
    cast.partner.post("tenants", {"name": "Initech"}, 201)


def test_a_move_is_no_way_around_the_feature(cast):
    brand(sections={"children": "feature:pro"})
    assert refusal(cast.partner.patch("tenants/globex", {"parentId": "acme"})) == (403, "feature_required")
