from django.db import models


class NameLock(models.Model):
    """Always empty: `tenancy.db.locks` uses its index to lock things that have no row."""

    key = models.BigIntegerField(primary_key=True)
