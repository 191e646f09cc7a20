from django.db import models
from django.db.models import F, Q

from tenancy.ids import IdField, KeyField
from tenancy.models import Kind, Record, Role, Tenant, User
from tenancy.models.tenant import LiveManager
from tenancy.text.addresses import MAX_ADDRESS_LENGTH
from tenancy.text.cleaning import MAX_NAME_LENGTH
from tenancy.text.search import FoldedField


class SelfSignup(models.TextChoices):
    OFF = "off"
    ALLOWED_DOMAINS = "allowed-domains"
    OPEN = "open"


class TenancyCreation(models.TextChoices):
    OWNERS = "owners"
    OWNERS_ADMINS = "owners-admins"
    NONE = "none"


class AccessPolicy(models.Model):
    """Who may join a bench, and who may make tenants under it. No row means the defaults."""

    tenant = models.OneToOneField(Tenant, models.CASCADE, primary_key=True, related_name="+")
    # Empty until someone chooses; the root then follows the environment.
    self_signup = models.CharField(max_length=15, choices=SelfSignup, blank=True)
    allowed_domains = models.JSONField(default=list)
    tenancy_creation = models.CharField(max_length=13, choices=TenancyCreation, default=TenancyCreation.OWNERS)
    members_create_workbenches = models.BooleanField(default=False, db_default=False)

    def lets_create(self, role: str | None) -> bool:
        if self.tenancy_creation == TenancyCreation.OWNERS_ADMINS:
            return role in (Role.OWNER, Role.ADMIN)
        return self.tenancy_creation == TenancyCreation.OWNERS and role == Role.OWNER


class Invite(Record):
    id = IdField("inv")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="invites", db_index=False)
    digest = KeyField(max_length=64, unique=True)
    role = models.CharField(max_length=6, choices=Role)
    email = models.CharField(max_length=MAX_ADDRESS_LENGTH, blank=True)
    # What its maker calls the person, which fills their signup form.
    name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True, default="", db_default="")
    folded_name = FoldedField("name")
    # The groups that a newcomer is put in. One that the bench no longer has by then is left out.
    group_ids = models.JSONField(default=list, db_default=[])
    max_uses = models.PositiveIntegerField()
    uses = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField()
    revoked_at = models.DateTimeField(null=True)
    maker_kind = models.CharField(max_length=7)
    maker_id = models.CharField(max_length=32, blank=True)
    maker_label = models.TextField()
    # The partner token that issued the token with which a person made it.
    via_id = KeyField(max_length=32, null=True)
    # The app in which it ends. Without one, that is the only app that has a home.
    app_id = KeyField(max_length=32, null=True)

    objects = LiveManager["Invite"]()
    tenant_columns = ("tenant_id",)

    class Meta:
        constraints = [
            models.CheckConstraint(condition=Q(uses__lte=F("max_uses")), name="invite_within_its_uses"),
            models.CheckConstraint(condition=~Q(role=Role.OWNER, email=""), name="owner_invite_has_an_address"),
        ]
        indexes = [
            models.Index(fields=["tenant", "created_at", "id"], name="invite_order"),
            models.Index(fields=["email", "tenant"], condition=Q(revoked_at=None), name="invite_addresses"),
            models.Index(fields=["maker_id", "tenant"], condition=Q(revoked_at=None), name="invite_makers"),
            models.Index(fields=["via_id"], condition=Q(via_id__isnull=False), name="invite_via"),
        ]

    def __str__(self) -> str:
        return self.email or "Anyone with the link"

    @property
    def destination(self) -> str:
        """What its holder would join. A workbench's name alone would not tell a guest whose it is."""
        tenant = self.tenant
        return tenant.name if tenant.kind == Kind.BENCH else f"{tenant.name} at {tenant.parent}"


class InviteRevocation(models.Model):
    """Revokes all of one maker's invites to one role in one tenant, up to a time, whether or not each says so yet."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    maker_id = models.CharField(max_length=32, blank=True)
    role = models.CharField(max_length=6, choices=Role)
    made_until = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "maker_id", "role"], name="one_revocation_each")]


class InviteUse(models.Model):
    """One person's use of an invite, from the signup that it opened to their joining."""

    class Stage(models.TextChoices):
        WAITING = "waiting"
        ACCEPTED = "accepted"
        REFUSED = "refused"

    invite = models.ForeignKey(Invite, models.CASCADE, related_name="+", db_index=False)
    # Kept when the account goes, so that deleting accounts does not make room for more.
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    stage = models.CharField(max_length=8, choices=Stage, default=Stage.WAITING)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["invite", "user"], name="one_use_each")]


class Exclusion(models.Model):
    """An address that was removed from a tenant, kept as a digest so that it outlives the account."""

    digest = KeyField(max_length=64)
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    since = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "tenant"], name="one_exclusion_each")]
