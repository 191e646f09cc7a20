import secrets
from typing import Any, TypeVar

from django.db import models
from django.db.models import Q

from tenancy.ids import IdField, KeyField
from tenancy.models.base import Record
from tenancy.text.cleaning import MAX_NAME_LENGTH, MAX_SLUG_LENGTH
from tenancy.text.icons import MAX_MONOGRAM_CODE_POINTS, Icon, icon_for
from tenancy.text.search import FoldedField


class Hub(models.Model):
    """The deployment's one row."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    # Kept with the data and not derived from SECRET_KEY, so that address digests outlive a change of keys.
    salt = models.CharField(max_length=64, default=secrets.token_hex)
    operators_need_mfa = models.BooleanField(default=False)
    # Off, the root's plain members are taken for strangers to one another.
    root_members_see_one_another = models.BooleanField(default=False)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(id=1), name="one_hub")]


class Kind(models.TextChoices):
    BENCH = "bench"
    WORKBENCH = "workbench"
    DM = "dm"


# The kind of a tenant that the worker has yet to purge. It is no `Kind`, so nobody can ask the gate for one.
DELETED = "deleted"
_DELETED_IDS = f"SELECT id FROM tenancy_tenant WHERE kind = '{DELETED}'"

Row = TypeVar("Row", bound=models.Model)


class NotDeleted(models.Func):
    """True unless the column names a deleted tenant."""

    # Leaves the rest of a plan as it was: the few ids are hashed once, and PostgreSQL expects `<>` to pass most rows.
    template = f"CASE WHEN %(expressions)s IN ({_DELETED_IDS}) THEN 1 ELSE 0 END <> 1"
    output_field = models.BooleanField()


class LiveManager(models.Manager[Row]):
    """Leaves out the rows of deleted tenants, for a model whose rows can be found other than through the gate.

    The model names the columns in `tenant_columns`.
    """

    def get_queryset(self) -> Any:
        return super().get_queryset().filter(*map(NotDeleted, self.model.tenant_columns))  # type: ignore[attr-defined]


class TenantQuerySet(models.QuerySet["Tenant"]):
    def benches(self) -> "TenantQuerySet":
        return self.filter(kind=Kind.BENCH)

    def root(self) -> "Tenant | None":
        return self.filter(parent=None).first()

    def named(self, reference: str) -> "TenantQuerySet":
        """By id or slug. A slug has no underscore, so the two cannot collide."""
        return self.filter(Q(id=reference) | Q(slug=reference))


TenantManager = LiveManager.from_queryset(TenantQuerySet)


class Tenant(Record):
    id = IdField("tnt")
    parent = models.ForeignKey("self", models.RESTRICT, null=True, related_name="children", db_index=False)
    kind = models.CharField(max_length=9, choices=Kind, default=Kind.BENCH)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    folded_name = FoldedField("name")
    slug = KeyField(max_length=MAX_SLUG_LENGTH, unique=True)
    monogram = models.CharField(max_length=MAX_MONOGRAM_CODE_POINTS, blank=True)
    color = models.CharField(max_length=16, blank=True)
    # From this instant the tenant and its subtree are read-only.
    expires_at = models.DateTimeField(null=True)
    # People without a second factor are kept out of the tenant and its subtree.
    requires_mfa = models.BooleanField(default=False)
    # So are people at its verified domains who did not come through its own provider, or did too long ago.
    requires_sso = models.BooleanField(default=False, db_default=False)
    sso_session_hours = models.PositiveIntegerField(null=True)
    # Coming through that provider meets this tenant's `requires_mfa`, and no other's.
    counts_provider_mfa = models.BooleanField(default=False, db_default=False)
    # Who made it in the landing zone, where one person may make only so many.
    landed_by = models.ForeignKey("tenancy.User", models.SET_NULL, null=True, related_name="+")

    # A customer made it under another bench, whose default caps it therefore counts against.
    shares_caps = models.BooleanField(default=False, db_default=False)

    objects = TenantManager()
    tenant_columns = ("id", "parent_id")

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(kind__in=[*Kind.values, DELETED]), name="tenant_kind"),
            models.CheckConstraint(condition=Q(parent__isnull=False) | Q(kind=Kind.BENCH), name="root_is_a_bench"),
            models.UniqueConstraint(fields=["kind"], condition=Q(parent=None), name="one_root"),
        ]
        indexes = [
            models.Index(fields=["parent", "created_at", "id"], name="tenant_children"),
            models.Index(fields=["parent", "kind"], name="tenant_kinds"),
            models.Index(fields=["id"], condition=Q(kind=DELETED), name="tenant_deleted"),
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
