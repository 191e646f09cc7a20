from django.db import models

from tenancy.ids import IdField
from tenancy.models import Membership, TenantModel


class Customer(TenantModel):
    name = models.CharField(max_length=100)

    def __str__(self):
        return self.name


class Invoice(TenantModel):
    id = IdField("ivc")
    number = models.CharField(max_length=20)
    customer = models.ForeignKey(Customer, models.CASCADE)
    amount = models.DecimalField(max_digits=10, decimal_places=2)
    due_on = models.DateField(null=True, blank=True)
    paid = models.BooleanField(default=False)
    approver = models.ForeignKey(Membership, models.SET_NULL, null=True, blank=True, related_name="+")
    copy_to = models.ManyToManyField(Customer, blank=True, related_name="copied_invoices")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "number"], name="invoice_number")]

    def __str__(self):
        return self.number
