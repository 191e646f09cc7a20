from django.db import migrations, models

import tenancy.ids


class Migration(migrations.Migration):
    dependencies = [
        ("oidc", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="appsignin",
            name="sso_at",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="appsignin",
            name="sso_realm",
            field=tenancy.ids.KeyField(blank=True, default="", max_length=32),
        ),
    ]
