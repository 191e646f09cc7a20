"""Searching and narrowing a log, on its page, in the API, in exports and with the command."""

from datetime import UTC, datetime

import pytest

from tenancy.models import AuditEvent
from tests.support.api import refusal

EVENTS = "tenants/acme/audit-events"


@pytest.fixture
def elodie(cast):
    """Cy, renamed after being suspended and given a grant."""
    member = cast.cy.membership(cast.acme)
    grant = {"principalId": member.id, "effect": "allow", "action": "pay", "resource": "bill:*"}
    cast.ada.api.post("tenants/acme/grants", grant, 201)
    cast.ben.api.patch(f"tenants/acme/members/{member.id}", {"status": "suspended"}, 200)
    cast.cy.user.name = "Élodie Møller"
    cast.cy.user.save()


def sentences(rows):
    return [row.partition(". ")[0] for row in rows]


@pytest.mark.parametrize("query", ["q=elodie", "q=MOLLER+élodie", "person=elodie", "person=CY@example.com"])
def test_a_person_is_found_by_name_whatever_the_case_and_accents(log, elodie, query):
    assert sentences(log(query)) == [
        "Ben suspended Élodie Møller",
        "Ada allowed Élodie Møller to “pay” on “bill:*”",
        "Élodie Møller joined as member",
    ]


def test_the_words_on_the_screen_are_found(log, elodie):
    assert sentences(log("q=Ben+suspended+Élodie+Møller.")) == ["Ben suspended Élodie Møller"]


def test_details_are_searched_without_accents(cast, log):
    cast.ada.api.post("tenants/acme/groups", {"name": "Sales", "description": "Zürich office"}, 201)
    assert sentences(log("q=zurich")) == ["Ada created the group Sales"]


def test_kind_and_person_narrow_together(log, elodie):
    assert len(log("kind=permissions&person=elodie")) == 1
    assert log("kind=permissions&person=ben") == log("person=nobody") == log("kind=unknown") == []


def test_a_search_stays_in_its_bench(cast, log):
    cast.gus.api.post("tenants/globex/groups", {"name": "Sales"}, 201)
    assert log("q=sales") == log("person=gus@example.com") == log(f"actorId={cast.gus.id}") == []


def test_pages_of_a_filtered_log_miss_nothing(cast, log):
    for number in range(60):
        cast.ada.api.post("tenants/acme/groups", {"name": f"Team {number}"}, 201)
    found = sentences(log("person=ada&kind=permissions") + log("person=ada&kind=permissions&p=2"))
    assert found == [f"Ada created the group Team {number}" for number in reversed(range(60))]


@pytest.fixture
def late_one_evening(cast):
    cast.ben.api.post("tenants/acme/groups", {"name": "Sales"}, 201)
    AuditEvent.objects.filter(action="group.created").update(created_at=datetime(2020, 3, 1, 23, 30, tzinfo=UTC))


@pytest.mark.parametrize(("zone", "day"), [("", "01"), ("../x", "01"), ("Asia/Tokyo", "02")])
def test_dates_are_days_in_the_readers_zone(log, late_one_evening, zone, day):
    assert sentences(log(f"from=2020-03-{day}&to=2020-03-{day}&zone={zone}")) == ["Ben created the group Sales"]


def test_a_bad_date_is_explained(cast):
    assert "Write a date such as" in cast.ada.browser.get("/t/acme/audit/?from=soon").text


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("since=2020-03-01T23:30:00Z&until=2020-03-02T00:00:00Z", 1),
        ("until=2020-03-01T23:30:00Z", 0),
        ("actorId={ben}", 1),
        ("targetId={group}", 1),
        ("actorId={ben}&targetId=grp_0", 0),
    ],
)
def test_lists_and_exports_take_the_same_filters(cast, late_one_evening, query, count):
    query = query.format(ben=cast.ben.id, group=AuditEvent.objects.get(action="group.created").target_id)
    for api, path in ((cast.ada.api, EVENTS), (cast.partner, "audit-events")):
        assert [row["action"] for row in api.rows(f"{path}?{query}")] == ["group.created"] * count
        assert b"".join(api.get(f"{path}/export?{query}")).count(b"\r\n") == 1 + count


def test_the_pages_export_is_narrowed_as_the_page_is(cast, late_one_evening):
    assert b"".join(cast.ada.browser.get("/t/acme/audit/export/?q=sales")).count(b"\r\n") == 2


def test_the_commands_take_them_too(command, late_one_evening):
    assert [row["action"] for row in command("audit", "acme", "--until", "2020-03-02", "--json")] == ["group.created"]
    assert len(command("export", "audit", "--until", "2020-03-02").splitlines()) == 2


def test_a_time_without_a_zone_is_refused(cast):
    assert refusal(cast.ada.api.get(f"{EVENTS}?since=2020-03-01T10:00:00")) == (400, "invalid")
