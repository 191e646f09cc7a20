import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import accesspolicy.sso.models
import tenancy.encryption
import tenancy.ids


class Migration(migrations.Migration):
    dependencies = [
        ("sso", "0001_initial"),
        ("tenancy", "0015_single_sign_on"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="UsedAssertion",
            fields=[
                ("digest", tenancy.ids.KeyField(max_length=64, primary_key=True, serialize=False)),
                ("expires_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.RemoveField(
            model_name="domain",
            name="record_seen_at",
        ),
        migrations.AddField(
            model_name="domain",
            name="missing_since",
            field=models.DateTimeField(null=True),
        ),
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("id", tenancy.ids.IdField("sso")),
                ("protocol", models.CharField(choices=[("oidc", "OpenID Connect"), ("saml", "SAML")], max_length=4)),
                ("name", models.CharField(max_length=100)),
                (
                    "state",
                    models.CharField(
                        choices=[("pending", "Pending"), ("active", "Active"), ("disabled", "Disabled")],
                        default="pending",
                        max_length=8,
                    ),
                ),
                ("issuer", models.TextField(blank=True)),
                ("realm", tenancy.ids.KeyField(default=accesspolicy.sso.models.new_realm, max_length=32, unique=True)),
                ("groups_claim", models.TextField(blank=True)),
                ("tested_at", models.DateTimeField(null=True)),
                ("client_id", models.TextField(blank=True)),
                ("client_secret", tenancy.encryption.SealedField(blank=True, editable=False)),
                ("metadata_url", models.TextField(blank=True)),
                ("sign_in_url", models.TextField(blank=True)),
                ("certificates", models.JSONField(default=list)),
                ("certificates_expire_at", models.DateTimeField(null=True)),
                ("checked_at", models.DateTimeField(null=True)),
                ("warned_at", models.DateTimeField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ProviderSession",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("session_key", tenancy.ids.KeyField(max_length=40, unique=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenancy.tenant"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="FormerAddress",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "domain",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="sso.domain"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("domain", "user"), name="one_former_address_each")],
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("realm", tenancy.ids.KeyField(max_length=32)),
                ("subject", models.CharField(max_length=255)),
                ("group_ids", models.JSONField(default=list)),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("realm", "subject"), name="one_account_a_subject"),
                    models.UniqueConstraint(fields=("user", "realm"), name="one_subject_an_account"),
                ],
            },
        ),
        migrations.CreateModel(
            name="JoinRequest",
            fields=[
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name="created"),
                ),
                ("id", tenancy.ids.IdField("jrq")),
                (
                    "state",
                    models.CharField(
                        choices=[("pending", "Pending"), ("approved", "Approved"), ("declined", "Declined")],
                        default="pending",
                        max_length=8,
                    ),
                ),
                ("answered_at", models.DateTimeField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="tenancy.tenant",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("tenant", "user"), name="one_join_request_each")],
            },
        ),
    ]
