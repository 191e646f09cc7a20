"""A row does not show the name of a row that it links to, to someone who may not read that one."""

from types import SimpleNamespace

import pytest
from rest_framework import serializers

from tenancy.rest.viewsets import TenantSerializer
from tests.billing.models import Customer, Invoice
from tests.support.grants import grant

SECRET = "Zqsecret"


@pytest.fixture
def invoice(cast):
    hidden, shown = (Customer.objects.create(tenant=cast.acme, name=name) for name in (SECRET, "Plain"))
    invoice = Invoice.objects.create(tenant=cast.acme, number="A-1", customer=hidden, amount=5)
    invoice.copy_to.set([hidden, shown])
    for person in (cast.ben, cast.cy):
        grant(cast, "deny", "read", f"customer:{hidden.id}", person)
    return invoice


@pytest.mark.parametrize("name", ["ben", "cy"])
@pytest.mark.parametrize("page", ["", "{}/change/"])
def test_pages_say_hidden(cast, invoice, name, page):
    path = f"/t/acme/invoices/{page.format(invoice.id)}"
    content = getattr(cast, name).browser.get(path).content.decode()
    assert ("Hidden" in content, SECRET in content) == (True, False)
    assert SECRET in cast.ada.browser.get(path).content.decode()


@pytest.mark.parametrize(("text", "found"), [(SECRET[:4], False), ("A-1", True)])
def test_a_search_finds_the_row_by_its_own_fields_only(cast, invoice, text, found):
    assert (invoice.id[4:] in cast.cy.browser.get("/t/acme/invoices/", {"q": text}).content.decode()) == found


def test_saving_the_form_keeps_the_link(cast, invoice):
    form = {"number": "A-2", "customer": invoice.customer_id, "amount": "5"}
    assert cast.ben.browser.post(f"/t/acme/invoices/{invoice.id}/change/", form).status_code == 302
    assert Invoice.objects.values_list("number", "customer__name").get() == ("A-2", SECRET)


def test_a_members_name_is_hidden_from_those_who_may_not_see_members(cast, invoice):
    Invoice.objects.update(approver=cast.ben.membership(cast.acme))
    path = f"/t/acme/invoices/{invoice.id}/change/"
    assert b"Ben" in cast.cy.browser.get(path).content
    grant(cast, "deny", "read", "members")
    assert b"Ben" not in cast.cy.browser.get(path).content


def test_a_serializers_own_fields_read_the_hidden_link(cast, invoice):
    class Named(TenantSerializer):
        customer_name = serializers.CharField(source="customer.name", read_only=True)
        copied = serializers.StringRelatedField(source="copy_to", many=True)

        class Meta:
            model, fields = Invoice, ["customer", "customer_name", "copied"]

    data = Named(invoice, context={"view": SimpleNamespace(access=cast.cy.access(cast.acme))}).data
    assert data == {"customerId": invoice.customer_id, "customerName": "Hidden", "copied": ["Plain"]}
