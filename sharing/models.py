from django.db import models
from django.db.models import F, Q

from tenancy.ids import IdField, KeyField
from tenancy.models import Membership, Privilege, Record, Tenant
from tenancy.models.tenant import LiveManager

MAX_PURPOSE_LENGTH = 250


class Visibility(models.TextChoices):
    BENCH = "bench"
    MEMBERS = "members"


class Workbench(Record):
    """What a workbench or DM has beyond its tenant. The tenant's parent owns it."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="workbench")
    purpose = models.CharField(max_length=MAX_PURPOSE_LENGTH, blank=True)
    pinned = models.BooleanField(default=False)
    visibility = models.CharField(max_length=7, choices=Visibility)
    # For a DM, the ids of its two people in the owning bench.
    pair = KeyField(max_length=65, null=True, unique=True)
    # These count up under this row's lock, so their order is the order of commits.
    last_event = models.BigIntegerField(default=0)
    last_typing = models.BigIntegerField(default=0)
    message_count = models.BigIntegerField(default=0)
    # About how much its events take up.
    log_bytes = models.BigIntegerField(default=0, db_default=0)
    last_message_at = models.DateTimeField(null=True)

    objects = LiveManager["Workbench"]()
    tenant_columns = ("tenant_id",)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(visibility__in=Visibility.values), name="workbench_visibility"),
            models.CheckConstraint(condition=Q(pair=None) | Q(visibility=Visibility.MEMBERS), name="dm_is_private"),
        ]

    def __str__(self) -> str:
        return self.tenant.name


class AgentSeat(Privilege, Membership):
    """An agent's membership of a room. An agent has no account, so this names its principal in the owning bench."""

    agent = models.ForeignKey(Membership, models.CASCADE, related_name="+")


class Direction(models.TextChoices):
    INBOUND = "inbound"
    OUTBOUND = "outbound"
    BILATERAL = "bilateral"


class Trust(Record):
    """One bench's stance towards another."""

    id = IdField("trs")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="trusts", db_index=False)
    target = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    direction = models.CharField(max_length=9, choices=Direction)
    # The target turned this offer down. Offering again clears it, as does the target's own offer.
    declined = models.BooleanField(default=False, db_default=False)

    objects = LiveManager["Trust"]()
    tenant_columns = ("tenant_id", "target_id")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "target"], name="one_trust_each"),
            models.CheckConstraint(condition=~Q(tenant=F("target")), name="trust_is_in_another"),
            models.CheckConstraint(condition=Q(direction__in=Direction.values), name="trust_direction"),
        ]

    def __str__(self) -> str:
        # Never the name, which an offer alone must not reveal.
        return self.target.slug


class Share(Record):
    id = IdField("shr")
    workbench = models.ForeignKey(Workbench, models.CASCADE, related_name="shares", db_index=False)
    receiver = models.ForeignKey(Tenant, models.CASCADE, related_name="+")

    objects = LiveManager["Share"]()
    tenant_columns = ("workbench_id", "receiver_id")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workbench", "receiver"], name="one_share_each")]

    def __str__(self) -> str:
        return f"{self.workbench} with {self.receiver}"


class ShareMember(Privilege, Record):
    """Someone whom the receiving bench lets into a shared workbench."""

    id = IdField("shm")
    share = models.ForeignKey(Share, models.CASCADE, related_name="members", db_index=False)
    principal = models.ForeignKey(Membership, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["share", "principal"], name="one_share_member_each")]

    def __str__(self) -> str:
        return self.principal.audit_label
