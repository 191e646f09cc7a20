from tenancy.rest.viewsets import TenantViewSet

from .models import Customer, Invoice


class Customers(TenantViewSet):
    queryset = Customer.objects.all()
    fields = ["name"]


class Invoices(TenantViewSet):
    queryset = Invoice.objects.all()
    fields = ["number", "customer", "amount", "due_on", "paid", "approver", "copy_to"]


tenant_routes = [*Customers.routes("customers"), *Invoices.routes("invoices")]
