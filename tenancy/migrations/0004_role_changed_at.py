from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenancy", "0003_name_locks")]

    operations = [migrations.AddField("membership", "role_changed_at", models.DateTimeField(null=True))]
