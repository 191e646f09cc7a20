from django.db import models

from tenancy.ids import IdField
from tenancy.models.base import Record
from tenancy.models.membership import Membership, Privilege
from tenancy.models.tenant import Tenant, TenantModel
from tenancy.text.cleaning import MAX_NAME_LENGTH
from tenancy.text.search import FoldedField

MAX_DESCRIPTION_LENGTH = 500


class Manager(models.TextChoices):
    SCIM = "scim", "SCIM"


class Group(TenantModel):
    """A name that holds grants and members."""

    id = IdField("grp")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    folded_name = FoldedField("name")
    description = models.CharField(max_length=MAX_DESCRIPTION_LENGTH, blank=True)
    # It appears in every bench below, each of which fills it with its own members.
    inherit = models.BooleanField(default=False)
    # What sets its name, and its members in its own bench, if people do not.
    managed_by = models.CharField(max_length=4, choices=Manager, blank=True, default="", db_default="")

    def __str__(self) -> str:
        return self.name

    def is_managed_in(self, tenant_id: str) -> bool:
        return bool(self.managed_by) and self.tenant_id == tenant_id


class GroupMember(Privilege, Record):
    """The gate trusts these rows, so whatever takes a group out of a bench deletes them in the same transaction."""

    group = models.ForeignKey(Group, models.CASCADE, related_name="members", db_index=False)
    principal = models.ForeignKey(Membership, models.CASCADE, related_name="group_memberships", db_index=False)
    # The member's bench. For an inherited group that is not the group's own.
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["principal", "group"], name="once_in_a_group")]
        indexes = [models.Index(fields=["group", "tenant", "created_at", "id"], name="group_member_order")]
