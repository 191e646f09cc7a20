from typing import Any

from django.db import models
from django.db.models import Q

from tenancy.ids import IdField, KeyField
from tenancy.models import Record, Tenant
from tenancy.models.tenant import TenantModel
from tenancy.text.cleaning import MAX_SLUG_LENGTH

MAX_KEY_LENGTH = 255


class Policy(models.Model):
    """A tenant's present policy list. With no row, the list is empty at revision 1."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="usage_policy")
    revision = models.BigIntegerField(default=1)
    entries = models.JSONField(default=list)
    # The values of the two entries that are enforced, apart, so that admitting a lease reads nothing else.
    usage = models.TextField(default="{}")
    entitlements = models.TextField(default="{}")
    suspended_at = models.DateTimeField(null=True)
    assignment = models.ForeignKey("Assignment", models.SET_NULL, null=True, related_name="+")


class Revision(TenantModel):
    number = models.BigIntegerField()
    entries = models.JSONField()
    changes = models.JSONField()
    actor_kind = models.CharField(max_length=16)
    actor_label = models.TextField()
    note = models.TextField(blank=True)
    assignment = models.ForeignKey("Assignment", models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "number"], name="one_revision_each")]


class Plan(Record):
    name = KeyField(max_length=MAX_SLUG_LENGTH, unique=True)
    entries = models.JSONField()
    trial_days = models.PositiveIntegerField(null=True)
    default = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["default"], condition=Q(default=True), name="one_default_plan")]

    def __str__(self) -> str:
        return self.name


class Assignment(TenantModel):
    """One application of a plan to a bench. Later revisions carry it on, and a rollback brings an earlier one back."""

    # With no constraint, so that applying a plan neither waits for an edit of it nor fails on its deletion.
    plan = models.ForeignKey(Plan, models.SET_NULL, null=True, related_name="+", db_constraint=False)
    # The plan's list as it stood then. Whatever the bench's list differs in is an override.
    entries = models.JSONField()
    # The overrides that it was applied with, which stay overrides even where the plan says the same.
    overrides = models.JSONField(default=dict)


class ExternalAccount(models.Model):
    """What the partner's own system knows a bench by."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="external_account")
    external_id = models.CharField(max_length=MAX_KEY_LENGTH, null=True, unique=True)  # noqa: DJ001
    labels = models.JSONField(default=list)


def _tenant_without_constraint() -> Any:
    # A constraint would share-lock the root's row for every lease. `chain.lock_chain` keeps the tenant alive instead.
    return models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_constraint=False, db_index=False)


class Lease(models.Model):
    """Times are milliseconds since 1970, as in `clock`."""

    id = IdField("lse")
    tenant = _tenant_without_constraint()
    key = models.CharField(max_length=MAX_KEY_LENGTH, null=True)  # noqa: DJ001
    kind = models.CharField(max_length=8)
    platform = models.CharField(max_length=16)
    cpu = models.IntegerField()
    memory_mb = models.IntegerField()
    ttl_seconds = models.IntegerField()
    started = models.BigIntegerField()
    # Releasing a lease brings this forward to that moment.
    expires = models.BigIntegerField()
    # Its time up to here is in the tallies.
    charged_until = models.BigIntegerField()
    # When it must next be settled: at its expiry, or at midnight if sooner. Null once it has left `Running`.
    due = models.BigIntegerField(null=True)
    # The ids of the tenants that it counts against, between spaces.
    charged_to = models.TextField()
    pool = KeyField(max_length=32)

    tenant_id: str

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "key"], name="one_lease_a_key")]
        indexes = [models.Index(fields=["pool", "due"], condition=Q(due__isnull=False), name="leases_due")]


class Running(models.Model):
    """The leases of one shape that one pool holds in a tenant's subtree."""

    pk = models.CompositePrimaryKey("tenant", "pool", "platform", "cpu", "memory_mb")
    tenant = _tenant_without_constraint()
    pool = KeyField(max_length=32)
    platform = KeyField(max_length=16)
    cpu = models.IntegerField()
    memory_mb = models.IntegerField()
    leases = models.BigIntegerField()
    # The sum of their `charged_until`, which gives the time that they have accrued since without reading them.
    charged_until = models.BigIntegerField()


class Tally(models.Model):
    """What one pool used of one thing, on one day, in a tenant's subtree."""

    pk = models.CompositePrimaryKey("tenant", "day", "name", "pool")
    tenant = _tenant_without_constraint()
    day = models.IntegerField()
    name = KeyField(max_length=80)
    pool = KeyField(max_length=32)
    amount = models.BigIntegerField()


class MeterKey(models.Model):
    """Metered use that must not count again."""

    pk = models.CompositePrimaryKey("tenant", "meter", "key")
    tenant = _tenant_without_constraint()
    meter = KeyField(max_length=80)
    key = models.CharField(max_length=MAX_KEY_LENGTH)
    amount = models.BigIntegerField()
    counted = models.BigIntegerField()


class Threshold(models.Model):
    """A share of a limit that has been announced in the period that starts on `day`."""

    pk = models.CompositePrimaryKey("tenant", "day", "name", "percent")
    tenant = _tenant_without_constraint()
    day = models.IntegerField()
    name = KeyField(max_length=160)
    percent = models.IntegerField()
    used = models.BigIntegerField(default=0, db_default=0)
    allowed = models.BigIntegerField(default=0, db_default=0)
    mail_due = models.BooleanField(default=False, db_default=False)


class Warned(models.Model):
    """What a bench's owners have been mailed."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="+")
    # The day of the latest mail about limits, and how many that day has had.
    day = models.IntegerField(default=0)
    mails = models.IntegerField(default=0)
    # The end of the trial that they were told of, and on which day.
    expires_at = models.DateTimeField(null=True)
    expiry_day = models.IntegerField(default=0)
