import secrets

from django.db import models
from django.db.models import Q

from tenancy.ids import IdField, KeyField
from tenancy.models import Record, Tenant
from tenancy.models.tenant import LiveManager


class Joining(models.TextChoices):
    OFF = "off"
    REQUEST = "request"
    AUTOMATIC = "automatic"


def _challenge() -> str:
    return secrets.token_hex(16)


class Domain(Record):
    """A bench's claim to the addresses at one domain. It counts for nothing until it is verified."""

    id = IdField("dom")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    name = KeyField(max_length=253, db_index=True)
    challenge = KeyField(max_length=32, default=_challenge)
    verified = models.BooleanField(default=False)
    # An operator or partner marked it verified, so it needs no record.
    vouched_for = models.BooleanField(default=False)
    record_seen_at = models.DateTimeField(null=True)
    checked_at = models.DateTimeField(null=True)
    # Its record has been missing for a week: it admits nobody new, and another bench may prove it.
    lapsed = models.BooleanField(default=False)
    joining = models.CharField(max_length=9, choices=Joining, default=Joining.OFF)

    objects = LiveManager["Domain"]()
    tenant_columns = ("tenant_id",)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "name"], name="one_claim_each"),
            models.UniqueConstraint(fields=["name"], condition=Q(verified=True), name="one_holder_each"),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def record_name(self) -> str:
        return f"_workbench-verification.{self.name}"

    @property
    def record_value(self) -> str:
        return f"workbench-verification={self.challenge}"
