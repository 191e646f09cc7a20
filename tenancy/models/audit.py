from typing import Literal

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q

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
    # Of the call that made the change. Empty for a command, and for what the hub does by itself.
    ip = models.CharField(max_length=45, blank=True, default="", db_default="")
    request_id = models.CharField(max_length=200, blank=True, default="", db_default="")
    # A partner reported it, of its own product.
    from_product = models.BooleanField(default=False, db_default=False)
    # By id, what the benches, rooms and groups in `before` and `after` were called.
    names = models.JSONField(null=True)
    # A folded copy of the labels and facts. Whoever rewrites those sets it to null, and the worker makes it anew.
    search_text = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        indexes = [
            models.Index(fields=["tenant_id", "created_at", "id"], name="audit_tenant_order"),
            models.Index(fields=["tenant_id", "action", "created_at"], name="audit_tenant_actions"),
            models.Index(fields=["created_at", "id"], name="audit_order"),
            models.Index(fields=["action", "created_at"], name="audit_actions"),
            models.Index(fields=["actor_id", "created_at", "tenant_id"], name="audit_actors"),
            models.Index(fields=["target_id", "created_at", "tenant_id"], name="audit_targets"),
            models.Index(fields=["tenant_id", "created_at"], condition=Q(from_product=True), name="audit_products"),
            models.Index(fields=["created_at"], condition=Q(from_product=True), name="audit_all_products"),
            models.Index(fields=["created_at"], condition=Q(search_text=None), name="audit_unindexed"),
        ]

    def __str__(self) -> str:
        return f"{self.action} {self.target_label}"

    @property
    def source(self) -> Literal["hub", "product"]:
        return "product" if self.from_product else "hub"

    def ip_shown(self, *, to_operator: bool) -> str | None:
        """A customer is not told where the operator's staff and servers are."""
        operators = self.as_operator or self.via_id
        return None if operators and not to_operator else self.ip or None
