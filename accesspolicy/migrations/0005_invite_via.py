from django.db import migrations, models

from tenancy.ids import KeyField


class Migration(migrations.Migration):
    dependencies = [("accesspolicy", "0004_invite_names")]

    operations = [
        migrations.AddField("invite", "via_id", KeyField(max_length=32, null=True)),
        migrations.AddIndex(
            "invite", models.Index(condition=models.Q(via_id__isnull=False), fields=["via_id"], name="invite_via")
        ),
    ]
