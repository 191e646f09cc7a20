from tests.billing.models import Customer, Invoice
from tests.permissions import ADMINS, MEMBERS, Route


def add_invoice(bench, text):
    customer = Customer.objects.create(tenant=bench, name=text)
    invoice = Invoice.objects.create(tenant=bench, number=text, customer=customer, amount=1)
    invoice.copy_to.add(customer)
    return invoice


def furnish(cast):
    invoice = add_invoice(cast.acme, "first")
    return {"invoices": invoice.id, "customers": invoice.customer_id}


def plant(cast, marker):
    add_invoice(cast.globex, marker)


T, B = "tenants/<tenant>", "t/<tenant>"
BODIES = {"customers": {"name": "New"}, "invoices": {"number": "2", "customerId": "<customers>", "amount": "1"}}

API, PAGES = {}, {}
for kind, body in BODIES.items():
    one = {"id": f"<{kind}>", "object_id": f"<{kind}>"}
    API |= {
        f"GET {T}/{kind}": Route(MEMBERS),
        f"POST {T}/{kind}": Route(ADMINS, body),
        f"GET {T}/{kind}/<id>": Route(MEMBERS, params=one),
        f"PATCH {T}/{kind}/<id>": Route(ADMINS, body, one),
        f"DELETE {T}/{kind}/<id>": Route(ADMINS, params=one),
    }
    PAGES |= {
        f"{B}/{kind}/": Route(MEMBERS),
        f"{B}/{kind}/add/": Route(ADMINS),
        f"{B}/{kind}/<object_id>/change/": Route(MEMBERS, params=one),
        f"{B}/{kind}/<object_id>/delete/": Route(ADMINS, params=one),
    }
