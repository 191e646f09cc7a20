import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accesspolicy", "0002_replaced_invites"),
        ("tenancy", "0008_root_privacy_and_via"),
    ]

    operations = [
        migrations.CreateModel(
            name="InviteRevocation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("maker_id", models.CharField(blank=True, max_length=32)),
                (
                    "role",
                    models.CharField(
                        choices=[("owner", "Owner"), ("admin", "Admin"), ("member", "Member")], max_length=6
                    ),
                ),
                ("made_until", models.DateTimeField()),
            ],
        ),
        migrations.AddIndex(
            model_name="invite",
            index=models.Index(
                condition=models.Q(("revoked_at", None)), fields=["maker_id", "tenant"], name="invite_makers"
            ),
        ),
        migrations.AddField(
            model_name="inviterevocation",
            name="tenant",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
            ),
        ),
        migrations.AddConstraint(
            model_name="inviterevocation",
            constraint=models.UniqueConstraint(fields=("tenant", "maker_id", "role"), name="one_revocation_each"),
        ),
    ]
