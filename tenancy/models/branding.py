from django.db import models

from tenancy.models.base import Record
from tenancy.text.cleaning import MAX_NAME_LENGTH

OWN_NAME = "Workbench"
MAX_URL_LENGTH = 2000


class BenchWord(models.TextChoices):
    BENCH = "bench"
    ORGANIZATION = "organization"
    WORKSPACE = "workspace"
    TEAM = "team"


class Branding(Record):
    """How the hub looks to customers. It has one row, or none until an operator changes something."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    name = models.CharField(max_length=MAX_NAME_LENGTH, default=OWN_NAME)
    color = models.CharField(max_length=7, default="#4f46e5")
    support_url = models.CharField(max_length=MAX_URL_LENGTH, blank=True)
    terms_url = models.CharField(max_length=MAX_URL_LENGTH, blank=True)
    privacy_url = models.CharField(max_length=MAX_URL_LENGTH, blank=True)
    bench_word = models.CharField(max_length=16, choices=BenchWord, default=BenchWord.BENCH)
    # `off` or `feature:<name>`, by section. One that is missing is on.
    sections = models.JSONField(default=dict)
    # In the database, so that every node has it with no shared storage.
    logo = models.BinaryField(default=b"")
    logo_type = models.CharField(max_length=32, blank=True)
    logo_digest = models.CharField(max_length=16, blank=True)

    class Meta:
        constraints = [models.CheckConstraint(condition=models.Q(id=1), name="one_branding")]

    def __str__(self) -> str:
        return self.name

    @property
    def is_customized(self) -> bool:
        return self.name != OWN_NAME or bool(self.logo_digest)

    @property
    def logo_path(self) -> str | None:
        return f"/branding/logo?v={self.logo_digest}" if self.logo_digest else None

    @property
    def links(self) -> list[tuple[str, str]]:
        named = [("Support", self.support_url), ("Terms", self.terms_url), ("Privacy", self.privacy_url)]
        return [(label, url) for label, url in named if url]
