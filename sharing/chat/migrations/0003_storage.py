import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("chat", "0002_deleted_authors"),
        ("sharing", "0001_initial"),
    ]

    operations = [
        migrations.AlterField(
            model_name="blob",
            name="use",
            field=models.CharField(
                choices=[("arriving", "Arriving"), ("unposted", "Unposted"), ("thread", "Thread"), ("room", "Room")],
                default="unposted",
                max_length=8,
            ),
        ),
        migrations.AlterField(
            model_name="blob",
            name="workbench",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="blobs", to="sharing.workbench"
            ),
        ),
    ]
