from django.db import models
from django.db.models import Q

from tenancy.ids import IdField
from tenancy.models.base import Record
from tenancy.models.tenant import LiveManager, Tenant
from tenancy.models.user import User
from tenancy.text.cleaning import MAX_NAME_LENGTH
from tenancy.text.search import FoldedField


class Role(models.TextChoices):
    OWNER = "owner"
    ADMIN = "admin"
    MEMBER = "member"


_RANKS: dict[str | None, int] = {None: 0, Role.MEMBER: 1, Role.ADMIN: 2, Role.OWNER: 3}


def outranks(role: str | None, other: str | None) -> bool:
    return _RANKS[role] > _RANKS[other]


class Status(models.TextChoices):
    ACTIVE = "active"
    SUSPENDED = "suspended"
    REMOVED = "removed"


class MembershipQuerySet(models.QuerySet["Membership"]):
    def active(self) -> "MembershipQuerySet":
        return self.filter(status=Status.ACTIVE)


MembershipManager = LiveManager.from_queryset(MembershipQuerySet)


class Membership(Record):
    """A principal: one person, or with no `user` one agent, in one tenant."""

    id = IdField("prn")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="memberships", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="memberships", db_index=False)
    agent_name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    folded_agent_name = FoldedField("agent_name")
    role = models.CharField(max_length=6, choices=Role)
    status = models.CharField(max_length=9, choices=Status, default=Status.ACTIVE)
    removed_at = models.DateTimeField(null=True)
    # When someone last changed the role, or let them back in with one. No invite from before then raises it.
    role_changed_at = models.DateTimeField(null=True)

    objects = MembershipManager()
    tenant_columns = ("tenant_id",)

    class Meta:
        verbose_name = "member"
        constraints = [
            models.UniqueConstraint(fields=["user", "tenant"], name="one_membership_each"),
            models.CheckConstraint(condition=Q(role__in=Role.values), name="membership_role"),
            models.CheckConstraint(condition=Q(status__in=Status.values), name="membership_status"),
            models.CheckConstraint(condition=Q(user__isnull=False) | ~Q(role=Role.OWNER), name="no_agent_owns"),
        ]
        indexes = [
            models.Index(fields=["tenant", "created_at", "id"], name="membership_order"),
            models.Index(fields=["tenant", "status", "created_at"], name="membership_statuses"),
            models.Index(fields=["tenant"], condition=Q(role=Role.OWNER), name="membership_owners"),
            models.Index(fields=["tenant"], condition=Q(role=Role.ADMIN), name="membership_admins"),
        ]

    def __str__(self) -> str:
        # Never the address, which most members may not see.
        return self.name or "Unnamed member"

    @property
    def name(self) -> str:
        return self.user.name if self.user else self.agent_name

    @property
    def email(self) -> str | None:
        return self.user.email if self.user else None

    @property
    def audit_label(self) -> str:
        return self.email or self.agent_name


class Privilege:
    """Marks a model whose rows are deleted when the member that they point at is removed."""
