import hashlib
import secrets
from base64 import b64decode
from datetime import timedelta

from django.db import models
from django.db.models import Q
from django.utils import timezone

from tenancy.encryption import SealedField
from tenancy.ids import IdField, KeyField
from tenancy.models import Record, Tenant, User
from tenancy.models.tenant import LiveManager
from tenancy.text.cleaning import MAX_NAME_LENGTH
from tenancy.text.links import absolute

MAX_SUBJECT_LENGTH = 255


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
    checked_at = models.DateTimeField(null=True)
    missing_since = models.DateTimeField(null=True)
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


class FormerAddress(models.Model):
    """A member who moved their account away from a verified domain. The bench's requirement still binds them."""

    domain = models.ForeignKey(Domain, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["domain", "user"], name="one_former_address_each")]


class JoinRequest(Record):
    class State(models.TextChoices):
        PENDING = "pending"
        APPROVED = "approved"
        DECLINED = "declined"

    id = IdField("jrq")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="one_join_request_each")]

    def __str__(self) -> str:
        return self.user.email


class Protocol(models.TextChoices):
    OIDC = "oidc", "OpenID Connect"
    SAML = "saml", "SAML"


def new_realm() -> str:
    return secrets.token_hex(16)


class Connection(Record):
    """A bench's own identity provider."""

    class State(models.TextChoices):
        PENDING = "pending"
        ACTIVE = "active"
        DISABLED = "disabled"

    id = IdField("sso")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    protocol = models.CharField(max_length=4, choices=Protocol)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    state = models.CharField(max_length=8, choices=State, default=State.PENDING)
    # OpenID Connect's issuer, or the SAML provider's entity id.
    issuer = models.TextField(blank=True)
    # Stands for this connection with this issuer. Identities, sessions and tokens name it, so a new one drops them.
    realm = KeyField(max_length=32, unique=True, default=new_realm)
    groups_claim = models.TextField(blank=True)
    tested_at = models.DateTimeField(null=True)

    client_id = models.TextField(blank=True)
    client_secret = SealedField(blank=True)

    metadata_url = models.TextField(blank=True)
    sign_in_url = models.TextField(blank=True)
    # As base64 DER. Any of them may sign.
    certificates = models.JSONField(default=list)
    # When the last of them expires.
    certificates_expire_at = models.DateTimeField(null=True)
    checked_at = models.DateTimeField(null=True)
    warned_at = models.DateTimeField(null=True)

    objects = LiveManager["Connection"]()
    tenant_columns = ("tenant_id",)

    def __str__(self) -> str:
        return self.name

    @property
    def is_complete(self) -> bool:
        return bool(self.issuer and (self.protocol == Protocol.SAML or (self.client_id and self.client_secret)))

    @property
    def fingerprints(self) -> list[str]:
        return [hashlib.sha256(b64decode(certificate)).hexdigest() for certificate in self.certificates]

    @property
    def certificates_expire_soon(self) -> bool:
        expiry = self.certificates_expire_at
        return expiry is not None and expiry <= timezone.now() + timedelta(days=30)

    @property
    def login_path(self) -> str:
        return f"/sso/{self.id}/"

    @property
    def login_url(self) -> str:
        return absolute(self.login_path)

    @property
    def redirect_uri(self) -> str:
        return f"{self.login_url}callback/"

    @property
    def acs_url(self) -> str:
        return f"{self.login_url}acs/"

    @property
    def entity_id(self) -> str:
        """The hub's own, which is also where its metadata is."""
        return f"{self.login_url}metadata/"


class Identity(Record):
    """Whom a provider means by one subject."""

    realm = KeyField(max_length=32)
    subject = models.CharField(max_length=MAX_SUBJECT_LENGTH)
    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    # The groups that the provider's claim put them in, and so may take them out of.
    group_ids = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["realm", "subject"], name="one_account_a_subject"),
            models.UniqueConstraint(fields=["user", "realm"], name="one_subject_an_account"),
        ]


class ProviderSession(Record):
    """Lets a person find and end a session that a provider opened, which allauth's list of sessions leaves out."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+")
    session_key = KeyField(max_length=40, unique=True)


class UsedAssertion(models.Model):
    """A SAML assertion that was accepted once, by a digest of its connection and its id."""

    digest = KeyField(max_length=64, primary_key=True)
    expires_at = models.DateTimeField(db_index=True)
