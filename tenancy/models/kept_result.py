from django.db import models
from django.utils import timezone

from tenancy.encryption import SealedField
from tenancy.ids import KeyField
from tenancy.models.user import User


class KeptResult(models.Model):
    """The answer to a request that must act only once. See `tenancy.idempotency`."""

    # A digest of the sender's key.
    key = KeyField(primary_key=True, max_length=64)
    # Whose request it was. None for an agent, a partner, or a visitor who has not signed in.
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="kept_results")
    # None while the first request runs, and empty once the answer is no longer kept.
    answer = SealedField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    # When the key can be used again.
    expires_at = models.DateTimeField(db_index=True)
