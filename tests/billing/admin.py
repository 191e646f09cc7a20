from django.contrib import admin

from tenancy.sites import bench_site
from tenancy.sites.tenant_admin import TenantAdmin

from .models import Customer, Invoice

bench_site.register(Customer, TenantAdmin)


@admin.register(Invoice, site=bench_site)
class InvoiceAdmin(TenantAdmin):
    icon = "receipt_long"
    list_display = ["number", "customer", "amount", "due_on", "paid"]
    list_filter = ["paid", "customer"]
    search_fields = ["number", "customer__name"]
