"""What a partner reports of its own product."""

import pytest

from tests.support.api import refusal

EVENTS = "tenants/acme/audit-events"
PAID = {"action": "invoice.paid", "target": {"type": "invoice", "id": "17", "label": "Invoice 17"}}


def test_it_is_in_the_log_and_marked_as_the_products(cast, log):
    made = cast.partner.post(EVENTS, {**PAID, "userId": cast.cy.id, "data": {"amount": {"cents": 1200}}}, 201)
    assert cast.ada.api.rows(f"{EVENTS}?targetId=17") == [made]
    assert (made["source"], made["actor"]["id"], made["actor"]["via"]["label"]) == ("product", cast.cy.id, "Backend")
    [row] = log("kind=product&q=paid")
    assert row.startswith("“Invoice paid” for Invoice 17, by Cy. Amount / cents: 1,200 cy@example.com reported")


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"action": "member.removed"}, "reserved_action"),
        ({"action": "quota.threshold"}, "reserved_action"),
        ({"action": "Member.Removed"}, "invalid_action"),
        ({"action": "member.removed\n"}, "invalid_action"),
        ({"action": "a." + "b" * 63}, "invalid_action"),
        ({"data": {"text": "x" * 20_000}}, "data_too_large"),
        ({"data": {"n": [1e100]}}, "invalid_data"),
        ({"userId": "usr_0"}, "unknown_member"),
    ],
)
def test_bad_input_is_refused(cast, change, code):
    assert refusal(cast.partner.post(EVENTS, {**PAID, **change})) == (400, code)


def test_it_cannot_name_another_benchs_member(cast):
    assert refusal(cast.partner.post(EVENTS, {**PAID, "userId": cast.gus.id})) == (400, "unknown_member")


def test_its_data_is_never_taken_for_the_hubs_ids(cast, log):
    cast.partner.post(EVENTS, {**PAID, "data": {"parentId": cast.globex.id, "userId": cast.gus.id}}, 201)
    assert "Globex" not in log()[0]
    assert "Gus" not in log()[0]


def test_the_command_records_one(cast, command):
    target = ["--target-type", "report", "--target-id", "3", "--target-label", "Q3"]
    made = command("product-event", "acme", "report.created", *target, "--data", '{"pages": 4}', "--json")
    assert (made["source"], made["after"]) == ("product", {"pages": 4})
