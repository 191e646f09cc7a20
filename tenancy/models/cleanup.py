from django.db import models
from django.utils import timezone

from tenancy.ids import KeyField


class Cleanup(models.Model):
    """Work left to do. See `tenancy.cleanup.queue`."""

    task = models.CharField(max_length=64)
    state = models.JSONField()
    # The worker takes turns between customers.
    customer_id = KeyField(max_length=32)
    due_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["customer_id", "due_at"], name="cleanup_order")]
