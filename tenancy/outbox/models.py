from urllib.parse import urlsplit

from django.db import models
from django.db.models import Q

from tenancy.encryption import SealedField
from tenancy.ids import IdField, KeyField
from tenancy.models import Record, Tenant
from tenancy.models.tenant import LiveManager
from tenancy.outbox.destinations import MAX_URL_LENGTH
from tenancy.text.cleaning import MAX_NAME_LENGTH


class Webhook(Record):
    """A URL that is told of events."""

    id = IdField("whk")
    name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    url = models.CharField(max_length=MAX_URL_LENGTH)
    # Patterns between spaces: `member.joined`, `member.*` or `*`.
    events = models.TextField()
    # The top of the subtree that it hears from, or none for the whole hub.
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="+")
    # Deliveries are still queued, and wait.
    paused = models.BooleanField(default=False)
    secret = SealedField()
    previous_secret = SealedField(blank=True)
    rotated_at = models.DateTimeField(null=True)

    objects = LiveManager["Webhook"]()
    tenant_columns = ("tenant_id",)

    def __str__(self) -> str:
        return self.name or self.host

    @property
    def host(self) -> str:
        """What the audit log may show: for many receivers the path is itself a secret."""
        return urlsplit(self.url).netloc


class State(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(Record):
    """One event on its way to one webhook or, with no webhook, one mail."""

    id = IdField("msg")
    # No constraint, so that deleting a webhook can never fail a change that is queueing an event for it.
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, null=True, related_name="deliveries", db_constraint=False, db_index=False
    )
    event_type = models.CharField(max_length=64)
    tenant_id = KeyField(max_length=32, blank=True)
    # The request's body. For a mail, only its recipients and subject.
    payload = models.TextField()
    # The whole mail, until it is sent.
    mail = SealedField(blank=True)
    state = models.CharField(max_length=9, choices=State, default=State.PENDING)
    # Starting an attempt moves this on, so an attempt whose worker dies is simply followed by the next.
    next_attempt_at = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    # Since it was queued or last replayed.
    failures = models.PositiveSmallIntegerField(default=0)
    history = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "deliveries"
        constraints = [
            models.CheckConstraint(
                condition=Q(state=State.PENDING, next_attempt_at__isnull=False)
                | Q(state__in=[State.DELIVERED, State.FAILED], next_attempt_at=None),
                name="pending_is_scheduled",
            )
        ]
        indexes = [
            models.Index(
                fields=["webhook", "next_attempt_at"], condition=Q(next_attempt_at__isnull=False), name="delivery_due"
            ),
            models.Index(fields=["webhook", "created_at", "id"], name="delivery_webhook_order"),
            models.Index(fields=["created_at", "id"], name="delivery_order"),
        ]

    def __str__(self) -> str:
        return self.event_type


class AnnouncedExpiry(models.Model):
    """Keeps `tenant.expired` to once for each date of expiry."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "expires_at"], name="expiry_announced_once")]
