from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from django.db import models
from django.db.models import Q
from django.utils import timezone

from tenancy.encryption import SealedField
from tenancy.ids import IdField, KeyField
from tenancy.models import Record, Tenant
from tenancy.models.tenant import LiveManager
from tenancy.outbox.destinations import MAX_URL_LENGTH
from tenancy.text.cleaning import MAX_NAME_LENGTH


# Not a named tuple: beside models, one with a method sends mypy into an endless loop.
@dataclass(frozen=True)
class Maker:
    """Whose rights a bench's own webhook has."""

    # Of an account or a partner token. Empty for the command line.
    id: str
    as_operator: bool

    @property
    def user_id(self) -> str | None:
        return self.id if self.id.startswith("usr_") else None


class Webhook(Record):
    """A URL that is told of events."""

    id = IdField("whk")
    name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    url = models.CharField(max_length=MAX_URL_LENGTH)
    # Patterns between spaces: `member.joined`, `member.*` or `*`.
    events = models.TextField()
    # The top of the subtree that it hears from, or none for the whole hub.
    tenant = models.ForeignKey(Tenant, models.CASCADE, null=True, related_name="+")
    # That bench's owners manage it, and not the operator.
    of_bench = models.BooleanField(default=False, db_default=False)
    maker_id = KeyField(max_length=32, blank=True, default="", db_default="")
    made_as_operator = models.BooleanField(default=False, db_default=False)
    # Deliveries are still queued, and wait.
    paused = models.BooleanField(default=False)
    # Its latest attempt failed.
    failing = models.BooleanField(default=False)
    secret = SealedField()
    previous_secret = SealedField(blank=True)
    rotated_at = models.DateTimeField(null=True)

    objects = LiveManager["Webhook"]()
    tenant_columns = ("tenant_id",)

    class Meta:
        indexes = [models.Index(fields=["of_bench", "maker_id"], name="webhook_makers")]

    def __str__(self) -> str:
        return self.name or self.host

    @property
    def maker(self) -> Maker:
        return Maker(self.maker_id, self.made_as_operator)

    @property
    def status(self) -> Literal["active", "failing", "paused"]:
        # Whether some delivery awaits a retry. `actions.webhooks` reads it with the row.
        retrying = getattr(self, "retrying", False)
        return "paused" if self.paused else "failing" if self.failing or retrying else "active"

    @property
    def host(self) -> str:
        """What the audit log may show: for many receivers the path is itself a secret."""
        return urlsplit(self.url).netloc


class State(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Payload(Record):
    """The body of an event, stored once for all the webhooks that get it."""

    id = KeyField(primary_key=True, max_length=40)
    body = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["created_at"], name="payload_age")]


class Delivery(Record):
    """One event on its way to one webhook or, with no webhook, one mail."""

    id = IdField("msg")
    # No constraint, so that deleting a webhook can never fail a change that is queueing an event for it.
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, null=True, related_name="deliveries", db_constraint=False, db_index=False
    )
    event_type = models.CharField(max_length=64)
    # Tenants take turns at each receiver. Empty for the hub's own events, and for sign-in mail.
    tenant_id = KeyField(max_length=32, blank=True)
    # Pruned by its age, which is that of its deliveries, so nothing looks from there to here.
    event = models.ForeignKey(
        Payload, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    # A mail's recipients and subject.
    envelope = models.TextField(blank=True)
    # The whole mail, until it is sent.
    mail = SealedField(blank=True)
    state = models.CharField(max_length=9, choices=State, default=State.PENDING)
    # Starting an attempt moves this on, so an attempt whose worker dies is simply followed by the next.
    next_attempt_at = models.DateTimeField(null=True)
    attempts = models.PositiveIntegerField(default=0)
    # Since it was queued or last replayed.
    failures = models.PositiveSmallIntegerField(default=0)
    # When its latest attempt failed, unless one has succeeded since.
    failed_at = models.DateTimeField(null=True)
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
            models.Index(
                fields=["webhook", "tenant_id", "next_attempt_at"],
                condition=Q(next_attempt_at__isnull=False),
                name="delivery_turn",
            ),
            models.Index(
                fields=["webhook", "state", "failed_at"], condition=Q(failed_at__isnull=False), name="delivery_failed"
            ),
            models.Index(fields=["webhook", "created_at", "id"], name="delivery_webhook_order"),
            models.Index(fields=["created_at", "id"], name="delivery_order"),
        ]

    def __str__(self) -> str:
        return self.event_type

    @property
    def payload(self) -> str:
        return self.event.body if self.event else self.envelope


class Batch(Record):
    """Events of one type and one tenant that a change announced together."""

    key = KeyField(max_length=24)
    size = models.PositiveIntegerField()
    event_type = models.CharField(max_length=64)
    tenant_id = KeyField(max_length=32, blank=True)

    class Meta:
        abstract = True

    def payload_id(self, position: int) -> str:
        return f"{self.key}.{position}"

    def delivery(self, webhook_id: str, position: int) -> Delivery:
        return Delivery(
            webhook_id=webhook_id,
            event_id=self.payload_id(position),
            event_type=self.event_type,
            tenant_id=self.tenant_id,
            created_at=self.created_at,
            next_attempt_at=timezone.now(),
        )


class Announcement(Batch):
    """A batch that the worker has yet to hand to its webhooks."""

    # Those that subscribed when the change was made, between spaces.
    webhook_ids = models.TextField()
    # They are benches' own. An announcement is never for both kinds.
    of_bench = models.BooleanField(default=False, db_default=False)

    class Meta:
        indexes = [models.Index(fields=["tenant_id", "id"], name="announcement_turn")]

    def backlog(self, webhook_id: str, position: int) -> "Backlog":
        shared = {field.name: getattr(self, field.name) for field in Batch._meta.fields}
        return Backlog(**shared, webhook_id=webhook_id, position=position)


class Backlog(Batch):
    """The events of a batch, from `position` on, that one webhook has no deliveries for yet."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="backlog", db_constraint=False, db_index=False)
    position = models.PositiveIntegerField()

    class Meta:
        indexes = [models.Index(fields=["webhook", "tenant_id", "id"], name="backlog_turn")]


class AnnouncedExpiry(models.Model):
    """Keeps `tenant.expired` to once for each date of expiry."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "expires_at"], name="expiry_announced_once")]
