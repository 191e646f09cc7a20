from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0002_search_indexes"),
    ]

    operations = [
        migrations.CreateModel(
            name="NameLock",
            fields=[
                ("key", models.BigIntegerField(primary_key=True, serialize=False)),
            ],
        ),
    ]
