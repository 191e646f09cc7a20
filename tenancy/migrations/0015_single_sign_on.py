from django.db import migrations, models

import tenancy.ids


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0014_longer_password_hashes"),
    ]

    operations = [
        migrations.AddField(
            model_name="tenant",
            name="counts_provider_mfa",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="tenant",
            name="requires_sso",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="tenant",
            name="sso_session_hours",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="reach",
            field=tenancy.ids.KeyField(max_length=32, null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="sso_at",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="token",
            name="sso_realm",
            field=tenancy.ids.KeyField(max_length=32, null=True),
        ),
    ]
