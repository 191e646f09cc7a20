import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import tenancy.encryption
import tenancy.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenancy", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CatalogEntry",
            fields=[
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("name", models.CharField(max_length=100)),
                ("disabled", models.BooleanField(default=False)),
                ("inherit", models.BooleanField(default=True)),
                ("id", tenancy.ids.IdField("cat")),
                ("provider", models.CharField(blank=True, max_length=100)),
                ("data", models.JSONField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(app_label)s_%(class)s_set",
                        to="tenancy.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "catalog entries",
                "abstract": False,
                "constraints": [models.UniqueConstraint(fields=("tenant", "name"), name="catalogentry_name")],
            },
        ),
        migrations.CreateModel(
            name="Credential",
            fields=[
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("name", models.CharField(max_length=100)),
                ("disabled", models.BooleanField(default=False)),
                ("inherit", models.BooleanField(default=True)),
                ("id", tenancy.ids.IdField("crd")),
                ("provider", models.CharField(blank=True, max_length=100)),
                ("secret", tenancy.encryption.SealedField(blank=True, editable=False)),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(app_label)s_%(class)s_set",
                        to="tenancy.tenant",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [models.UniqueConstraint(fields=("tenant", "name"), name="credential_name")],
            },
        ),
        migrations.CreateModel(
            name="Provider",
            fields=[
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("name", models.CharField(max_length=100)),
                ("disabled", models.BooleanField(default=False)),
                ("inherit", models.BooleanField(default=True)),
                ("id", tenancy.ids.IdField("prv")),
                ("base_url", models.CharField(blank=True, max_length=2000)),
                ("config", models.JSONField(default=dict)),
                (
                    "tenant",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(app_label)s_%(class)s_set",
                        to="tenancy.tenant",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "constraints": [models.UniqueConstraint(fields=("tenant", "name"), name="provider_name")],
            },
        ),
    ]
