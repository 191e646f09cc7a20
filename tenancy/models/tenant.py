import secrets

from django.db import models
from django.db.models import Q

from tenancy.ids import IdField, KeyField
from tenancy.models.base import Record
from tenancy.text.cleaning import MAX_NAME_LENGTH, MAX_SLUG_LENGTH
from tenancy.text.icons import MAX_MONOGRAM_CODE_POINTS, Icon, icon_for


class Hub(models.Model):
    """The deployment's one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    # Kept with the data and not derived from SECRET_KEY, so that address digests outlive a change of keys.
    salt = models.CharField(max_length=64, default=secrets.token_hex)
    operators_need_mfa = models.BooleanField(default=False)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_hub")]


class Kind(models.TextChoices):
    BENCH = "bench"
    WORKBENCH = "workbench"
    DM = "dm"


class TenantQuerySet(models.QuerySet["Tenant"]):
    def benches(self) -> "TenantQuerySet":
        return self.filter(kind=Kind.BENCH)

    def root(self) -> "Tenant | None":
        return self.filter(parent=None).first()

    def named(self, reference: str) -> "TenantQuerySet":
        """By id or slug. A slug has no underscore, so the two cannot collide."""
        return self.filter(Q(id=reference) | Q(slug=reference))


class Tenant(Record):
    id = IdField("tnt")
    parent = models.ForeignKey("self", models.RESTRICT, null=True, related_name="children", db_index=False)
    kind = models.CharField(max_length=9, choices=Kind, default=Kind.BENCH)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    slug = KeyField(max_length=MAX_SLUG_LENGTH, unique=True)
    monogram = models.CharField(max_length=MAX_MONOGRAM_CODE_POINTS, blank=True)
    color = models.CharField(max_length=16, blank=True)
    # From this instant the tenant and its subtree are read-only.
    expires_at = models.DateTimeField(null=True)
    # People without a second factor are kept out of the tenant and its subtree.
    requires_mfa = models.BooleanField(default=False)
    # Who made it in the landing zone, where one person may make only so many.
    landed_by = models.ForeignKey("tenancy.User", models.SET_NULL, null=True, related_name="+")

    objects = TenantQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(kind__in=Kind.values), name="tenant_kind"),
            models.CheckConstraint(condition=Q(parent__isnull=False) | Q(kind=Kind.BENCH), name="root_is_a_bench"),
            models.UniqueConstraint(fields=["kind"], condition=Q(parent=None), name="one_root"),
        ]
        indexes = [
            models.Index(fields=["parent", "created_at", "id"], name="tenant_children"),
            models.Index(fields=["created_at", "id"], name="tenant_order"),
            models.Index(fields=["expires_at"], condition=Q(expires_at__isnull=False), name="tenant_expiry"),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/t/{self.slug}/" if self.kind == Kind.BENCH else f"/w/{self.id}/"

    @property
    def icon(self) -> Icon:
        return icon_for(self.id, self.name, self.monogram, self.color)


class TenantModel(Record):
    """A row that belongs to one tenant, and goes when the tenant does."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, editable=False, related_name="%(app_label)s_%(class)s_set")

    class Meta:
        abstract = True
