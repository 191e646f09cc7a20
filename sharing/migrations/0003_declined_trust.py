from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("sharing", "0002_storage"),
    ]

    operations = [
        migrations.AddField(
            model_name="trust",
            name="declined",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
