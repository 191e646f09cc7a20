from django.db import models
from django.utils import timezone


class Record(models.Model):
    """A row that lists can page through and audit events can name."""

    created_at = models.DateTimeField("created", default=timezone.now, editable=False)

    class Meta:
        abstract = True

    @property
    def audit_label(self) -> str:
        return str(self)
