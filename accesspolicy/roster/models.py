from django.db import models

from tenancy.encryption import SealedField
from tenancy.ids import IdField, KeyField
from tenancy.models import TenantModel, User


class Upload(TenantModel):
    """The people read from a file, kept from the page's preview until they are imported. The file itself is not."""

    id = IdField("upl")
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    filename = models.CharField(max_length=255)
    options = models.JSONField()
    people = models.BinaryField()


class ImportStatus(models.TextChoices):
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"


class Import(TenantModel):
    """A checked file that is being written, and then its result for an hour."""

    id = IdField("imp")
    maker_id = KeyField(max_length=32, blank=True, db_index=True)
    # The maker's credential, which the gate is asked about again before each batch.
    credential = models.JSONField()
    # The preview that it was confirmed on, so that confirming twice imports once.
    upload_id = KeyField(max_length=32, blank=True)
    filename = models.CharField(max_length=255)
    options = models.JSONField()
    notes = models.JSONField()
    status = models.CharField(max_length=8, choices=ImportStatus, default=ImportStatus.RUNNING)
    stop_reason = models.TextField(blank=True)
    row_count = models.PositiveIntegerField()
    rows_done = models.PositiveIntegerField(default=0)
    batch_size = models.PositiveIntegerField()
    # The bytes that its parts may come to.
    size = models.PositiveIntegerField()
    expires_at = models.DateTimeField(db_index=True)

    @property
    def is_running(self) -> bool:
        return self.status == ImportStatus.RUNNING

    @property
    def percent(self) -> int:
        return 100 * self.rows_done // self.row_count if self.row_count else 100


class ImportPart(models.Model):
    """Some rows of an import. They are sealed, since they come to hold invite links."""

    run = models.ForeignKey(Import, models.CASCADE, related_name="parts", db_index=False)
    number = models.PositiveIntegerField()
    rows = SealedField[str, str]()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "number"], name="one_import_part_each")]
