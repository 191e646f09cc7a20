"""The example app's pages and routes."""

import base64
import json

import pytest
from bs4 import BeautifulSoup
from django.contrib.admin.models import LogEntry
from django.contrib.admin.utils import unquote
from django.utils import timezone

from tenancy.extensions.export import export_sections
from tenancy.models import AuditEvent, Tenant
from tests.billing.models import Customer, Invoice
from tests.permissions.tables.billing import add_invoice
from tests.support.api import refusal
from tests.support.cleanups import finish_cleanups

API, PAGE, THEIRS = "tenants/acme/invoices", "/t/acme/invoices/", "zqtheirs"


@pytest.fixture
def ours(cast):
    return add_invoice(cast.acme, "A-1")


@pytest.fixture
def theirs(cast):
    return add_invoice(cast.globex, THEIRS)


def form(invoice, **changes):
    return {"number": "A-2", "customer": invoice.customer_id, "amount": "5"} | changes


def body(invoice, **changes):
    return {"number": "A-2", "customerId": invoice.customer_id, "amount": "5"} | changes


def texts(response, selector):
    return [tag.text.strip() for tag in BeautifulSoup(response.content, "html.parser").select(selector)]


def events():
    rows = AuditEvent.objects.filter(action__startswith="billing.").order_by("created_at")
    return list(rows.values_list("action", "target_label"))


def grant(cast, effect, action, resource):
    rule = {"role": "member", "effect": effect, "action": action, "resource": resource}
    cast.ada.api.post("tenants/acme/grants", rule, 201)


def test_the_api_follows_the_conventions(cast, ours):
    api = cast.ben.api
    made = api.post(API, body(ours, dueOn="2030-01-31", copyTo=[ours.customer_id]), 201)
    assert made.keys() == {"id", "number", "customerId", "amount", "dueOn", "paid", "approverId", "copyTo", "createdAt"}
    first = api.get(f"{API}?limit=1", 200)
    assert api.get(f"{API}?cursor={first['nextCursor']}", 200) == {"data": [made], "nextCursor": None}
    for unknown in ("due_on", "tenantId", "tenant", "id"):
        assert api.post(API, body(ours, **{unknown: "x"}), 400)["field"] == unknown
    assert api.patch(f"{API}/{ours.id}", {"dueOn": "soon"}, 400)["field"] == "dueOn"
    assert refusal(api.post(API, [])) == refusal(api.post(API)) == (400, "invalid")
    assert api.patch(f"{API}/{made['id']}", {"paid": True, "copyTo": []}, 200) == made | {"paid": True, "copyTo": []}
    change = AuditEvent.objects.get(action="billing.invoice.updated", tenant_id=cast.acme.id)
    assert (change.before, change.after) == (
        {"paid": False, "copyTo": [ours.customer_id]},
        {"paid": True, "copyTo": []},
    )
    api.delete(f"{API}/{made['id']}", 204)
    assert events() == [(f"billing.invoice.{event}", "A-2") for event in ("created", "updated", "deleted")]


def test_ids_of_the_wrong_kind_are_no_server_error(cast, ours):
    api, huge = cast.ben.api, 2**64 - 1
    for key in ("abc", huge):
        assert api.get(f"tenants/acme/customers/{key}").status_code == 404
        assert cast.ben.browser.get(f"/t/acme/customers/{key}/change/").status_code == 404
    for key in ("abc", huge, {}, [1], True, 1e300):
        assert api.post(API, body(ours, customerId=key), 400)["field"] == "customerId"
        assert api.post(API, body(ours, copyTo=[key]), 400)["field"] == "copyTo"
    cursor = base64.urlsafe_b64encode(b"2020-01-01T00:00:00+00:00 abc").decode()
    assert refusal(api.get(f"tenants/acme/customers?cursor={cursor}")) == (400, "invalid_cursor")


def test_the_api_reference_describes_the_routes(cast, ours):
    schema = cast.ben.api.get("schema", 200)
    described = schema["components"]["schemas"]["BillingInvoice"]["properties"]
    assert described.keys() == cast.ben.api.get(f"{API}/{ours.id}", 200).keys()
    assert schema["paths"]["/api/tenants/{tenant}/invoices"]["post"]["responses"].keys() == {"201", "default"}


def test_add_change_and_delete_in_the_admin(cast, ours):
    browser, approver = cast.ben.browser, cast.ada.membership(cast.acme).id
    assert browser.post(f"{PAGE}add/", form(ours, approver=approver, tenant=cast.globex.id))["Location"] == PAGE
    made = Invoice.objects.get(tenant=cast.acme, number="A-2", approver=approver)
    browser.post(f"{PAGE}{made.id}/change/", form(ours, paid="on", copy_to=[ours.customer_id]))
    assert AuditEvent.objects.get(action="billing.invoice.updated").after == {
        "paid": True,
        "approverId": None,
        "copyTo": [ours.customer_id],
    }
    for query, expected in [("paid=True", ["A-2"]), ("paid=False", ["A-1"]), ("q=a-2", ["A-2"])]:
        assert texts(browser.get(f"{PAGE}?{query}"), "td strong") == expected
    browser.post(f"{PAGE}{made.id}/delete/")
    assert events() == [(f"billing.invoice.{event}", "A-2") for event in ("created", "updated", "deleted")]
    assert not LogEntry.objects.exists()


def test_selects_and_filters_offer_only_this_benchs_rows(cast, ours, theirs):
    page = cast.ben.browser.get(f"{PAGE}add/?customer={theirs.customer_id}")
    assert texts(page, "#id_customer option")[1:] == texts(page, "#id_copy_to label") == ["A-1"]
    assert sorted(texts(page, "#id_approver option")[1:]) == ["Ada", "Ben", "Bot", "Cy"]
    listing = cast.ben.browser.get(f"{PAGE}?customer={theirs.customer_id}")
    assert texts(listing, "select[name=customer] option")[1:] == texts(listing, "td strong") == ["A-1"]


def test_a_posted_foreign_id_is_refused_like_a_missing_one(cast, ours, theirs):
    gus = cast.gus.membership(cast.globex).id
    for name, key, value in [
        ("customer", "customerId", theirs.customer_id),
        ("copy_to", "copyTo", [theirs.customer_id]),
        ("approver", "approverId", gus),
    ]:
        for path in (f"{PAGE}add/", f"{PAGE}{ours.id}/change/"):
            assert "valid choice" in texts(cast.ada.browser.post(path, form(ours, **{name: value})), ".wb-error")[0]
        assert "does not exist" in cast.partner.post(API, body(ours, **{key: value}), 400)["detail"]
        assert cast.partner.patch(f"{API}/{ours.id}", {key: value}, 400)["field"] == key
    assert events() == []


def test_uniqueness_is_per_bench(cast, ours, theirs):
    cast.ben.api.post(API, body(ours, number=THEIRS), 201)
    assert refusal(cast.ben.api.post(API, body(ours, number="A-1"))) == (409, "duplicate")
    assert refusal(cast.ben.api.patch(f"{API}/{ours.id}", {"number": THEIRS})) == (409, "duplicate")
    page = cast.ben.browser.post(f"{PAGE}add/", form(ours, number="A-1"))
    assert texts(page, "[role=alert]") == ["Invoice with this Number already exists."]


def test_the_query_string_looks_nothing_up(cast, ours):
    for query in ("amount__gt=100", "approver__user__email__startswith=z", "o=9", "_facets=1"):
        assert texts(cast.cy.browser.get(f"{PAGE}?{query}"), "td strong") == ["A-1"]
        assert refusal(cast.cy.api.get(f"{API}?{query}")) == (400, "unknown_field")


def test_djangos_other_views_are_not_mounted(cast, ours):
    paths = [f"invoices/{ours.id}/history/", "autocomplete/?app_label=billing", f"r/1/{ours.id}/", "search/?s=A"]
    assert [cast.ada.browser.get(f"/t/acme/{path}").status_code for path in paths] == [404] * 4
    cast.ada.browser.post(PAGE, {"action": "delete_selected", "_selected_action": ours.id, "post": "yes"})
    assert Invoice.objects.filter(id=ours.id).exists()


def test_a_deletion_counts_what_goes_and_never_reaches_another_bench(cast, ours, theirs):
    path = f"/t/acme/customers/{ours.customer_id}/delete/"
    assert b"also deletes 1 invoice," in cast.ben.browser.get(path).content
    grant(cast, "allow", "manage", "customer:*")
    assert refusal(cast.cy.api.delete(f"tenants/acme/customers/{ours.customer_id}")) == (403, "forbidden")

    Invoice.objects.filter(id=theirs.id).update(customer=ours.customer)
    for response in (cast.ben.browser.get(path), cast.ben.browser.post(path)):
        assert (response.status_code, THEIRS.encode() in response.content) == (409, False)
    theirs.delete()
    cast.ben.browser.post(path)
    assert sorted(events()) == [("billing.customer.deleted", "A-1"), ("billing.invoice.deleted", "A-1")]


def test_grants_decide_row_by_row(cast, ours):
    other, cy = add_invoice(cast.acme, "A-2"), cast.cy

    def listed():
        numbers = sorted(row["number"] for row in cy.api.rows(API))
        assert sorted(texts(cy.browser.get(PAGE), "td strong")) == numbers
        return numbers

    assert cy.browser.post(f"{PAGE}{ours.id}/change/", form(ours, number="B")).status_code == 403
    grant(cast, "allow", "write", f"invoice:{ours.id}")
    cy.api.patch(f"{API}/{ours.id}", {"paid": True}, 200)
    cy.api.patch(f"{API}/{other.id}", {"paid": True}, 403)
    grant(cast, "deny", "read", f"invoice:{other.id}")
    assert listed() == ["A-1"]
    assert cy.api.get(f"{API}/{other.id}").status_code == cy.browser.get(f"{PAGE}{other.id}/change/").status_code == 404
    grant(cast, "deny", "read", "invoice:*")
    assert cy.api.get(API).status_code == cy.browser.get(PAGE).status_code == 403
    assert PAGE.encode() not in cy.browser.get("/t/acme/").content
    grant(cast, "allow", "read", f"*:{ours.id[:-1]}*")
    assert listed() == ["A-1"]


def test_saving_keeps_a_link_to_a_row_that_grants_hide(cast, ours):
    hidden = Customer.objects.create(tenant=cast.acme, name="Hidden")
    grant(cast, "allow", "write", "invoice:*")
    grant(cast, "deny", "read", "customer:*")
    assert texts(cast.cy.browser.get(f"{PAGE}{ours.id}/change/"), "#id_copy_to label:has([checked])") == ["Hidden"]
    cast.cy.api.patch(f"{API}/{ours.id}", {"customerId": ours.customer_id}, 200)
    cast.cy.api.patch(f"{API}/{ours.id}", {"customerId": hidden.id}, 400)


def test_a_fraction_is_no_id(cast, ours):
    assert refusal(cast.ada.api.post(API, body(ours, customerId=ours.customer_id + 0.5))) == (400, "invalid")


def test_any_id_goes_into_an_admin_url_as_it_is():
    ids = [Invoice().id for _ in range(2000)]
    assert list(map(unquote, ids)) == ids


def test_an_expired_bench_is_read_only(cast, ours):
    Tenant.objects.filter(id=cast.acme.id).update(expires_at=timezone.now())
    api, browser, one = cast.ada.api, cast.ada.browser, f"{API}/{ours.id}"
    for response in (api.post(API, body(ours)), api.patch(one, {"paid": True}), api.delete(one)):
        assert refusal(response) == (403, "tenant_expired")
    for path in ("add/", f"{ours.id}/change/", f"{ours.id}/delete/"):
        assert browser.post(PAGE + path, form(ours)).status_code == 403
    assert texts(browser.get(f"{PAGE}{ours.id}/change/"), "dd")[:3] == ["A-1", "A-1", "1.00"]


def test_a_benchs_rows_are_exported_and_go_with_it(cast, ours, theirs):
    sections = {name: list(rows) for name, rows in export_sections(cast.ada.access(cast.acme)).items()}
    assert THEIRS not in json.dumps(sections)
    assert [(row["amount"], row["copyTo"]) for row in sections["billing.invoice"]] == [("1.00", [ours.customer_id])]
    cast.ada.api.delete("tenants/acme", 204)
    finish_cleanups()
    assert list(Invoice.objects.all()) == [theirs]


def test_a_list_costs_the_same_however_long(cast, django_assert_num_queries):
    for number in range(20):
        add_invoice(cast.acme, str(number))
    api = cast.cy.api
    with django_assert_num_queries(3):
        assert len(api.rows(API)) == 20
