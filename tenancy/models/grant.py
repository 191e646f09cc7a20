from django.db import models
from django.db.models import Q

from tenancy.ids import IdField
from tenancy.models.group import Group
from tenancy.models.membership import Membership, Privilege, Role
from tenancy.models.tenant import TenantModel

MAX_PATTERN_LENGTH = 255


class Effect(models.TextChoices):
    ALLOW = "allow"
    DENY = "deny"


class Grant(Privilege, TenantModel):
    """Allows or denies an action on a resource, for one role, one group or one principal."""

    id = IdField("grt")
    role = models.CharField(max_length=6, choices=Role, blank=True)
    principal = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="grants")
    group = models.ForeignKey(Group, models.CASCADE, null=True, related_name="grants")
    resource = models.CharField(max_length=MAX_PATTERN_LENGTH)
    action = models.CharField(max_length=MAX_PATTERN_LENGTH)
    effect = models.CharField(max_length=5, choices=Effect)
    expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(role="", principal__isnull=False, group=None)
                | Q(role="", principal=None, group__isnull=False)
                | Q(role__in=Role.values, principal=None, group=None),
                name="grant_has_one_subject",
            ),
            models.CheckConstraint(condition=Q(effect__in=Effect.values), name="grant_effect"),
        ]
        indexes = [models.Index(fields=["tenant", "role"], name="grant_roles")]

    def __str__(self) -> str:
        return f"{self.effect} {self.action} on {self.resource}"
