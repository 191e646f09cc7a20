"""The form of limits, the Usage page and the notices."""

from datetime import timedelta

import pytest
from bs4 import BeautifulSoup
from django.utils import timezone
from playwright.sync_api import expect

from accesspolicy.usage.actions.policies import policies_of, set_expiry
from accesspolicy.usage.document import Document
from accesspolicy.usage.schema import ENTITLEMENTS
from tests.support.forms import form_in, open_form
from tests.support.usage import at, child, expiry_entry, lease, limit, limit_instances, usage_entry

FORM = "/t/acme/usage/limits/"


def soup(response):
    return BeautifulSoup(response.content, "html.parser")


def text(response, selector="main"):
    return " ".join(soup(response).select_one(selector).get_text(" ").split())


def filled_in(response):
    """What a browser would post."""
    data = {}
    for field in soup(response).select(".wb-limits input"):
        if field["type"] != "checkbox" or field.has_attr("checked"):
            data.setdefault(field["name"], []).append(field.get("value", "on" * (field["type"] == "checkbox")))
    return data


def settings_of(bench):
    return policies_of(at(bench)).document.flat()


def test_the_form_keeps_every_setting_that_it_was_not_asked_to_change(cast):
    at_once, shape = {"maxCpu": 8, "maxMemoryMb": 2**62, "maxInstanceCount": 2}, {"cpu": 4, "memoryMb": 8192}
    shapes = {"shapeLimits": {"largestAcceptableShape": shape}, "perShapeLimits": [{"shape": shape, "limits": at_once}]}
    usage = {
        "concurrencyLimits": at_once,
        "usageLimits": {"unitMinutes": 1, "builds": 2, "wallSeconds": 3},
        "enabledPlatforms": ["linux/arm64", "macos/arm64"],
        "perPlatformLimits": {"macos/arm64": {"concurrencyLimits": at_once, **shapes}},
    }
    entries = [
        usage_entry(usage),
        {"policy": ENTITLEMENTS, "value": '{"seats":9,"childTenants":0,"features":[],"meters":{"a_b":0,"c":5}}'},
        {"policy": "example.v1.Other", "value": "[1]"},
        expiry_entry("2090-01-01T00:00:00.123456Z"),
    ]
    cast.partner.put("tenants/acme/policies", {"policies": entries}, 200)
    before, data = settings_of("acme"), filled_in(cast.olga.browser.get(FORM))
    assert "For no limit, leave it empty" in text(cast.olga.browser.post(FORM, data | {"all-maxCpu": "0"}))
    assert cast.olga.browser.post(FORM, data | {"all-maxCpu": "64"}).status_code == 302
    assert settings_of("acme") == before | {"concurrencyLimits.maxCpu": 64}


def test_a_save_over_someone_elses_change_shows_the_difference(cast):
    limit("acme", concurrencyLimits={"maxCpu": 8})
    data = filled_in(cast.olga.browser.get(FORM))
    limit("acme", concurrencyLimits={"maxCpu": 12}, usageLimits={"builds": 7})
    conflict = cast.olga.browser.post(FORM, data | {"all-maxCpu": "16", "seats": "4"})
    assert (conflict.status_code, policies_of(at("acme")).revision) == (409, 3)
    assert text(conflict, "tbody") == "CPUs Clash 8 12 16 Builds not set 7 Seats not set 4"
    cast.olga.browser.post(FORM, filled_in(conflict))
    assert settings_of("acme") == {"concurrencyLimits.maxCpu": 16, "usageLimits.builds": 7, "seats": 4}
    cast.olga.browser.post("/t/acme/usage/history/2/", {"revision": 4})
    assert settings_of("acme") == {"concurrencyLimits.maxCpu": 8}


def add_shape(data, cpu):
    row = {"cpu": cpu, "memoryMb": 1024, "maxInstanceCount": 1}
    return data | {f"linux-amd64-shape-0-{key}": value for key, value in row.items()}


BOTH_SHAPES = {f"perPlatformLimits.linux/amd64.perShapeLimits.{cpu}x1024.maxInstanceCount": 1 for cpu in (2, 4)}


def test_two_operators_each_add_a_shape(cast):
    data = filled_in(cast.olga.browser.get(FORM))
    cast.olga.browser.post(FORM, add_shape(filled_in(cast.olga.browser.get(FORM)), 2))
    conflict = cast.olga.browser.post(FORM, add_shape(data, 4))
    assert cast.olga.browser.post(FORM, filled_in(conflict)).status_code == 302
    assert settings_of("acme") == BOTH_SHAPES


def test_two_operators_each_add_a_feature_without_a_clash(cast):
    data = filled_in(cast.olga.browser.get(FORM))
    cast.olga.browser.post(FORM, filled_in(cast.olga.browser.get(FORM)) | {"features": "sso"})
    conflict = cast.olga.browser.post(FORM, data | {"features": "scim"})
    assert (filled_in(conflict)["features"], text(conflict, "tbody")) == (["sso, scim"], "Features not set sso scim")


def test_two_operators_each_change_a_plan(cast):
    cast.partner.post("plans", {"name": "team", "policies": []}, 201)
    form = "/admin/plans/team/edit/"
    data = filled_in(cast.olga.browser.get(form))
    cast.olga.browser.post(form, add_shape(filled_in(cast.olga.browser.get(form)), 2) | {"trial_days": 7})
    cast.olga.browser.post(form, add_shape(data, 4))
    plan = cast.partner.get("plans/team", 200)
    assert (Document(plan["policies"]).flat(), plan["trialDays"]) == (BOTH_SHAPES, 7)


def test_a_plan_says_when_both_changed_its_seats_and_keeps_what_was_typed(cast):
    cast.partner.post("plans", {"name": "team", "policies": []}, 201)
    form, browser = "/admin/plans/team/edit/", cast.olga.browser
    left_open = filled_in(browser.get(form))
    browser.post(form, filled_in(browser.get(form)) | {"seats": "5", "default": "on"})
    clash = browser.post(form, left_open | {"seats": "9", "trial_days": "3"})
    assert "Seats: Someone changed this to “5”" in text(clash)
    assert browser.post(form, filled_in(clash)).status_code == 302
    plan = cast.partner.get("plans/team", 200)
    assert (Document(plan["policies"]).flat(), plan["trialDays"], plan["default"]) == ({"seats": 9}, 3, True)


def test_roll_back_works_after_its_notice(cast):
    limit("acme", concurrencyLimits={"maxCpu": 8})
    limit("acme", concurrencyLimits={"maxCpu": 12})
    browser = cast.olga.browser
    left_open = open_form(browser, "/t/acme/usage/history/2/")
    limit("acme", concurrencyLimits={"maxCpu": 16})
    notice = left_open.submit()
    assert "CPUs: 16 → 8" in text(notice)
    assert form_in(browser, notice).submit().status_code == 302
    assert settings_of("acme") == {"concurrencyLimits.maxCpu": 8}


@pytest.mark.parametrize("typed", ["1,000", "1 000", "1\N{NO-BREAK SPACE}000", " 1000 "])
def test_a_number_can_be_typed_in_groups(cast, typed):
    open_form(cast.olga.browser, FORM).submit({"meter-0-name": "calls", "meter-0-max": typed})
    assert settings_of("acme") == {"meters.calls": 1000}


@pytest.mark.parametrize(("typed", "advice"), [("", "Give a number"), ("1.000", "such as 1000"), ("1,5", "whole")])
def test_a_meter_with_no_clear_number_comes_back_as_typed(cast, typed, advice):
    refused = open_form(cast.olga.browser, FORM).submit({"meter-0-name": "calls", "meter-0-max": typed})
    assert advice in text(refused, "#id_meter-0-max_error")
    assert [filled_in(refused)[f"meter-0-{part}"] for part in ("name", "max")] == [["calls"], [typed]]
    assert settings_of("acme") == {}


def test_the_usage_page_has_bars_and_a_chart(cast, clock):
    cast.nia.join(child("team", "acme"))
    limit_instances("acme", 5)
    lease(cast, "team")
    clock.shift(timedelta(days=1))
    lease(cast)
    page = cast.nia.browser.get("/t/team/usage/")
    assert text(page, ".wb-gauge") == "Instances 1 of 5 Set by a parent bench, for everything under it"
    assert [title.text for title in soup(page).select(".wb-chart rect title")] == ["10 Mar: 10"]


def test_the_countdown_runs_from_the_first_day(cast, clock):
    def notice():
        banner = soup(cast.nia.browser.get("/t/team/members/")).select_one(".wb-banner")
        return banner and banner.strong.text

    cast.nia.join(child("team", "acme"))
    set_expiry(at("acme"), timezone.now() + timedelta(days=8))
    notices = [notice()]
    for hours in (24, 24 * 7 - 3, 3):
        clock.shift(timedelta(hours=hours))
        notices.append(notice())
    assert notices == [
        "The trial ends in 8 days",
        "The trial ends in 7 days",
        "The trial ends in 3 hours",
        "The trial ended on 18 Mar 2031, 12:00 UTC.",
    ]


def test_an_operator_runs_a_trial_in_the_browser(committed_cast, twin, new_browser):
    cast = committed_cast
    page = new_browser(twin.start("serve", "--workers", "1"), cast.olga)
    page.goto("/admin/plans/new/")
    page.get_by_label("Name", exact=True).fill("starter")
    page.get_by_label("Trial days").fill("30")
    page.get_by_label("Instances").first.fill("5")
    page.get_by_role("button", name="Create plan").click()
    page.goto("/t/acme/usage/")
    page.get_by_role("link", name="Apply a plan").click()
    page.get_by_label("starter, with a 30-day trial").check()
    page.get_by_role("button", name="Apply plan").click()
    expect(page.get_by_text("Acme is on starter.")).to_be_visible()

    for _ in range(5):
        lease(cast)
    assert lease(cast, status=409)["detail"].startswith("Instances: Acme is using 5 of 5")

    def save(label, value):
        page.get_by_label(label, exact=True).first.fill(value)
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_text("Saved as revision")).to_be_visible()

    before = settings_of("acme")
    page.goto(FORM)
    save("CPUs", "32")
    assert settings_of("acme") == before | {"concurrencyLimits.maxCpu": 32}
    page.goto(FORM)
    save("Expires (UTC)", "2020-01-01T00:00")
    expect(page.get_by_role("heading", name="The trial has ended")).to_be_visible()
    page.get_by_role("link", name="Extend it").click()
    save("Expires (UTC)", "2090-01-01T00:00")
    cast.ada.api.patch("tenants/acme", {"name": "Back at work"}, 200)
