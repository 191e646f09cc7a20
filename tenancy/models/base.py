from typing import Any

from django.db import models
from django.utils import timezone

from tenancy.text.search import FoldedField


class Record(models.Model):
    """A row that lists can page through and audit events can name."""

    created_at = models.DateTimeField("created", default=timezone.now, editable=False)

    class Meta:
        abstract = True

    def save(self, **options: Any) -> None:
        if names := list(options.get("update_fields") or ()):
            copies = [f.name for f in self._meta.fields if isinstance(f, FoldedField) and f.source in names]
            options["update_fields"] = names + copies
        super().save(**options)

    @property
    def audit_label(self) -> str:
        return str(self)
