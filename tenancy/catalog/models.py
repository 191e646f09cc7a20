from typing import ClassVar

from django.db import models
from django.utils import timezone

from tenancy.encryption import SealedField
from tenancy.ids import IdField
from tenancy.models import TenantModel
from tenancy.text.cleaning import MAX_NAME_LENGTH

MAX_URL_LENGTH = 2000


class Inheritable(TenantModel):
    """A named row that the benches below see too, until a nearer row takes its name."""

    # What grants call it.
    resource: ClassVar[str] = "catalog"
    # The field that only a disabled row may lack.
    essential: ClassVar[str]

    name = models.CharField(max_length=MAX_NAME_LENGTH)
    disabled = models.BooleanField(default=False)
    inherit = models.BooleanField(default=True)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="%(class)s_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_complete(self) -> bool:
        return getattr(self, self.essential) not in (None, "")


class Provider(Inheritable):
    essential = "base_url"

    id = IdField("prv")
    base_url = models.CharField(max_length=MAX_URL_LENGTH, blank=True)
    config = models.JSONField(default=dict)


class Credential(Inheritable):
    resource = "credentials"
    essential = "secret"

    id = IdField("crd")
    # A name and not a foreign key, since which row it means depends on the tree.
    provider = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    secret = SealedField(blank=True)
    expires_at = models.DateTimeField(null=True)

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class CatalogEntry(Inheritable):
    essential = "data"

    id = IdField("cat")
    provider = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    data = models.JSONField(null=True)

    class Meta(Inheritable.Meta):
        verbose_name_plural = "catalog entries"
