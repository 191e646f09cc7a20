from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenancy", "0009_groups")]

    operations = [
        migrations.AddField("user", "external_id", models.CharField(blank=True, max_length=255, null=True, unique=True))
    ]
