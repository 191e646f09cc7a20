from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accesspolicy", "0005_invite_via"),
    ]

    operations = [
        migrations.AddField(
            model_name="accesspolicy",
            name="members_create_workbenches",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
