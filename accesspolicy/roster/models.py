from django.db import models

from tenancy.ids import IdField
from tenancy.models import TenantModel, User


class Upload(TenantModel):
    """The people read from a file, kept from the page's preview until they are imported. The file itself is not."""

    id = IdField("upl")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    filename = models.CharField(max_length=255)
    options = models.JSONField()
    people = models.BinaryField()
    percent_done = models.PositiveSmallIntegerField(default=0)
