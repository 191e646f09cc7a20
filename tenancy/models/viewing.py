from django.db import models

from tenancy.models.membership import Membership, Privilege
from tenancy.models.user import User


class Viewing(Privilege, models.Model):
    """While it lasts, an operator is shown one bench's pages as this member of it would be."""

    operator = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    member = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()
