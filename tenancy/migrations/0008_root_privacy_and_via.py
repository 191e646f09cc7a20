from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tenancy", "0007_folded_name_indexes")]

    operations = [
        migrations.AddField("hub", "root_members_see_one_another", models.BooleanField(default=False)),
        migrations.AddIndex(
            "membership", models.Index(condition=models.Q(role="admin"), fields=["tenant"], name="membership_admins")
        ),
        migrations.AddField(
            "auditevent", "via_id", models.CharField(blank=True, db_default="", default="", max_length=32)
        ),
        migrations.AddField("auditevent", "via_label", models.TextField(blank=True, db_default="", default="")),
    ]
