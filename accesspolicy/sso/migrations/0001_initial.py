import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import accesspolicy.sso.models
import tenancy.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenancy", "0010_user_external_id"),
    ]

    operations = [
        migrations.CreateModel(
            name="Domain",
            fields=[
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("id", tenancy.ids.IdField("dom")),
                ("name", tenancy.ids.KeyField(db_index=True, max_length=253)),
                ("challenge", tenancy.ids.KeyField(default=accesspolicy.sso.models._challenge, max_length=32)),
                ("verified", models.BooleanField(default=False)),
                ("vouched_for", models.BooleanField(default=False)),
                ("record_seen_at", models.DateTimeField(null=True)),
                ("checked_at", models.DateTimeField(null=True)),
                ("lapsed", models.BooleanField(default=False)),
                (
                    "joining",
                    models.CharField(
                        choices=[("off", "Off"), ("request", "Request"), ("automatic", "Automatic")],
                        default="off",
                        max_length=9,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenancy.tenant",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "name"), name="one_claim_each"),
                    models.UniqueConstraint(
                        condition=models.Q(("verified", True)), fields=("name",), name="one_holder_each"
                    ),
                ],
            },
        ),
    ]
