"""An operator with no shell answers "why was I billed for this?"."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone
from playwright.sync_api import expect

from tests.support.usage import child, entitle


@pytest.mark.browser
def test_from_an_invoice_to_the_day_and_the_team_behind_it(committed_cast, twin, new_browser):
    cast, last_month = committed_cast, timezone.now().replace(day=1, hour=12) - timedelta(days=10)
    for slug in ("sales", "robots"):
        child(slug, "acme")
    with time_machine.travel(last_month, tick=False) as clock:
        cast.partner.post("plans", {"name": "team", "entitlements": {"seats": 50, "meters": {"calls": 10**5}}}, 201)
        cast.partner.patch("tenants/acme", {"externalAccountId": "cus_123"}, 200)
        cast.partner.post("tenants/acme/plan", {"name": "team", "overrides": {"entitlements": {"seats": 80}}}, 200)
        for bench, amount in [("sales", 1200), ("robots", 70_000), ("sales", 900)]:
            cast.partner.post(f"tenants/{bench}/meters/calls", {"amount": amount}, 200)
            clock.shift(timedelta(days=1))
    entitle("acme", seats=60)

    page = new_browser(twin.start("serve", "--workers", "1"), cast.olga)
    page.goto("/admin/tenants/")
    page.get_by_role("searchbox").fill("cus_123")
    page.get_by_label("Plan").select_option("team")
    page.wait_for_url("**plan=team")
    page.locator(".wb-tree").get_by_role("link", name="Acme").click()
    page.get_by_role("link", name="Usage").first.click()
    expect(page.get_by_text("Seats: 50 → 60")).to_be_visible()
    expect(page.get_by_text("Platforms")).to_have_count(0)

    page.get_by_role("link", name="By month").click()
    page.get_by_label("Month", exact=True).select_option(f"{last_month:%Y-%m}")
    page.get_by_text("Each day's figure").click()
    spike = last_month + timedelta(days=1)
    for words in ["Seats allowed80", "calls72,100 of 100,000", f"{spike.day} {spike:%B}70,000", "Robots70,000"]:
        expect(page.get_by_role("listitem").filter(has_text=words)).to_be_visible()
    with page.expect_download() as started:
        page.get_by_role("link", name="Download CSV").click()
    assert f"{spike:%F},meters.calls,70000" in started.value.path().read_text()

    page.goto("/admin/plans/team/edit/")
    page.get_by_label("Each month", exact=True).first.fill("200000")
    page.get_by_label("Also apply it").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Its benches are getting it now")).to_be_visible()
