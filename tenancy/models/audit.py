from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from tenancy.ids import IdField, KeyField
from tenancy.models.base import Record


class AuditEvent(Record):
    """Who changed what. It names things by string, so that it outlives them."""

    id = IdField("evt")
    # Empty for a change to the hub or to an account.
    tenant_id = KeyField(max_length=32, blank=True)
    action = models.CharField(max_length=64)
    actor_kind = models.CharField(max_length=7)
    actor_id = models.CharField(max_length=32, blank=True)
    actor_label = models.TextField()
    as_operator = models.BooleanField(default=False)
    # The partner token that made the actor's token, if one did.
    via_id = models.CharField(max_length=32, blank=True, default="", db_default="")
    via_label = models.TextField(blank=True, default="", db_default="")
    target_type = models.CharField(max_length=100)
    target_id = models.TextField()
    target_label = models.TextField()
    before = models.JSONField(null=True, encoder=DjangoJSONEncoder)
    after = models.JSONField(null=True, encoder=DjangoJSONEncoder)

    class Meta:
        indexes = [
            models.Index(fields=["tenant_id", "created_at", "id"], name="audit_tenant_order"),
            models.Index(fields=["tenant_id", "action", "created_at"], name="audit_tenant_actions"),
            models.Index(fields=["created_at", "id"], name="audit_order"),
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.target_label}"

    @property
    def summary(self) -> str:
        """`tenant.icon_changed` in words: "Bench icon changed"."""
        return self.action.replace("tenant.", "bench ").replace(".", " ").replace("_", " ").capitalize()
