import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0010_user_external_id"),
    ]

    operations = [
        migrations.CreateModel(
            name="Branding",
            fields=[
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("name", models.CharField(default="Workbench", max_length=100)),
                ("color", models.CharField(default="#4f46e5", max_length=7)),
                ("support_url", models.CharField(blank=True, max_length=2000)),
                ("terms_url", models.CharField(blank=True, max_length=2000)),
                ("privacy_url", models.CharField(blank=True, max_length=2000)),
                (
                    "bench_word",
                    models.CharField(
                        choices=[
                            ("bench", "Bench"),
                            ("organization", "Organization"),
                            ("workspace", "Workspace"),
                            ("team", "Team"),
                        ],
                        default="bench",
                        max_length=16,
                    ),
                ),
                ("sections", models.JSONField(default=dict)),
                ("logo", models.BinaryField(default=b"")),
                ("logo_type", models.CharField(blank=True, max_length=32)),
                ("logo_digest", models.CharField(blank=True, max_length=16)),
            ],
            options={
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="one_branding")],
            },
        ),
    ]
