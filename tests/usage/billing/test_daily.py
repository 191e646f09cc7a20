"""Use by day, and who may see how many customers there are."""

from datetime import timedelta

import pytest

from accesspolicy.usage.engine.folding import fold_past_days
from accesspolicy.usage.models import Tally
from tests.support.api import refusal
from tests.support.usage import child, entitle, lease, limit, used

CALLS = "meters.calls"


def count(cast, bench, amount):
    cast.partner.post(f"tenants/{bench}/meters/calls", {"amount": amount}, 200)


def daily(cast, query=""):
    return cast.partner.get(f"tenants/acme/usage/daily?{query}", 200)


def test_any_period_is_read_exactly_more_than_a_year_later(cast, clock, command):
    child("team", "acme")
    for amount in (1, 2**60 + 1, 4):
        count(cast, "team", amount)
        count(cast, "globex", 100)
        clock.shift(timedelta(days=21))
    clock.shift(timedelta(days=400))
    report = daily(cast, "from=2031-03-31&to=2031-04-21")
    assert report == {
        "from": "2031-03-31",
        "to": "2031-04-21",
        "totals": {CALLS: 2**60 + 5},
        "days": [
            {"day": "2031-03-31", "name": CALLS, "used": 2**60 + 1},
            {"day": "2031-04-21", "name": CALLS, "used": 4},
        ],
    }
    assert command("policy", "daily", "acme", "--from", "2031-03-31", "--to", "2031-04-21", "--json") == report


def test_an_earlier_month_downloads_as_csv(cast, clock):
    count(cast, "acme", 4)
    clock.shift(timedelta(days=-10))
    count(cast, "acme", 7)
    clock.shift(timedelta(days=10))
    file = cast.cy.browser.get("/t/acme/usage/months/export/?month=2031-02").getvalue()
    assert file.decode("utf-8-sig") == "day,name,used\r\n2031-02-28,meters.calls,7\r\n"


def test_a_running_lease_is_split_at_midnight(cast, clock):
    clock.shift(timedelta(hours=11, minutes=50))
    lease(cast, ttlSeconds=3600)
    clock.shift(timedelta(minutes=30))
    assert [tuple(row.values()) for row in daily(cast)["days"]] == [
        ("2031-03-10", "usageLimits.unitMinutes", 20),
        ("2031-03-10", "usageLimits.wallSeconds", 600),
        ("2031-03-11", "usageLimits.unitMinutes", 40),
        ("2031-03-11", "usageLimits.wallSeconds", 1200),
    ]


def test_folding_changes_no_sum(cast, clock):
    for slug in ("one", "two", "three"):
        child(slug, "acme")
        count(cast, slug, 5)
    clock.shift(timedelta(days=1))
    count(cast, "one", 1)
    before = daily(cast)
    assert fold_past_days()
    assert (daily(cast), Tally.objects.filter(tenant=cast.acme).count()) == (before, 2)
    limit("acme", usageLimits={"builds": 9})
    assert (daily(cast), used("acme", CALLS)) == (before, 16)


@pytest.mark.parametrize(
    "query",
    ["from=", "from=1700000000", "to=2031-02-30", "from=2031-03-02&to=2031-03-01", "from=2020-01-01&to=2031-01-01"],
)
def test_a_bad_period_is_refused(cast, query):
    assert refusal(cast.partner.get(f"tenants/acme/usage/daily?{query}")) == (400, "invalid")


def test_a_plain_member_sees_no_use_of_the_benches_below(cast):
    child("team", "acme")
    assert refusal(cast.cy.api.get("tenants/acme/usage/daily")) == (403, "forbidden")
    assert cast.cy.browser.get("/t/acme/usage/months/").status_code == 403


def test_a_customer_cannot_count_the_others(cast):
    entitle("workbench", seats=4321, childTenants=4321, agents=4321)
    cast.nia.join(cast.root, "member")
    for person, bench in [(cast.nia, "workbench"), (cast.ada, "acme")]:
        seen = (
            person.api.get(f"tenants/{bench}/usage", 200)["limits"]
            + person.api.get(f"tenants/{bench}/caps", 200)["caps"]
        )
        assert [each for each in seen if each["tenantId"] == cast.root.id] == []
        assert b"of 4,321" not in person.browser.get(f"/t/{bench}/usage/").content
    assert [each["limit"] for each in cast.partner.get("tenants/acme/usage", 200)["limits"]] == [
        "seats",
        "childTenants",
    ]


def test_a_refusal_does_not_count_them_either(cast):
    entitle("workbench", childTenants=1)
    problem = cast.ada.api.post("tenants", {"name": "Team", "parentId": "acme"}, 409)
    assert (problem["code"], problem.keys() & {"used", "max"}) == ("quota_exceeded", set())
    assert problem["detail"] == "Child benches: the hub has no room for 1 more. Ask its operator."
