import hashlib

from django.db import models
from django.db.models import Q

from tenancy.ids import IdField, KeyField
from tenancy.models.base import Record
from tenancy.models.membership import Membership
from tenancy.models.tenant import Tenant
from tenancy.models.user import User
from tenancy.text.cleaning import MAX_NAME_LENGTH


def digest_of(secret: str) -> str:
    # Secrets are long and random, so a fast hash is enough.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class TokenKind(models.TextChoices):
    USER = "user"
    AGENT = "agent"
    TENANT = "tenant"
    PARTNER = "partner"


class Token(Record):
    """A bearer token. Revoking one deletes it, along with the tokens that it issued."""

    id = IdField("tok")
    kind = models.CharField(max_length=7, choices=TokenKind)
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    digest = KeyField(max_length=64, unique=True)
    hint = models.CharField(max_length=16)
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="tokens")
    agent = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="tokens")
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="tokens")
    issuer = models.ForeignKey("self", models.CASCADE, null=True, related_name="issued")
    shown_to = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    conversations = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True)
    # The start of the hour. `authz/token_use.py` writes it.
    last_used_at = models.DateTimeField(null=True)
    # For a user token, as the `Credential` of the session that made it had them.
    reach = KeyField(max_length=32, null=True)
    sso_realm = KeyField(max_length=32, null=True)
    sso_at = models.BigIntegerField(null=True)
    # While the person who was shown it, or who was shown its issuer, is suspended.
    paused = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(kind=TokenKind.USER, user__isnull=False, agent=None, tenant=None)
                | Q(kind=TokenKind.AGENT, user=None, agent__isnull=False, tenant__isnull=False)
                | Q(kind=TokenKind.TENANT, user=None, agent=None, tenant__isnull=False, expires_at__isnull=False)
                | Q(kind=TokenKind.PARTNER, user=None, agent=None, tenant=None),
                name="token_has_its_subject",
            )
        ]
        indexes = [models.Index(fields=["created_at"], condition=Q(kind=TokenKind.PARTNER), name="partner_tokens")]

    def __str__(self) -> str:
        return self.name
