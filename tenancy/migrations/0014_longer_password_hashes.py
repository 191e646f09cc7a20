from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenancy", "0013_token_last_used"),
    ]

    operations = [
        migrations.AlterField(
            model_name="user",
            name="password",
            field=models.CharField(max_length=255, verbose_name="password"),
        ),
    ]
