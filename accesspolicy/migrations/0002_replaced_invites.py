from typing import Any

from django.db import migrations, models
from django.db.models import F, Min, Q
from django.utils import timezone


def date_role_changes(apps: Any, schema_editor: Any) -> None:
    """Reads from the audit log whose role changed after an invite that could still raise it."""
    now = timezone.now()
    invites = apps.get_model("accesspolicy", "Invite").objects.exclude(role="member")
    live = invites.filter(revoked_at=None, expires_at__gt=now, uses__lt=F("max_uses"))
    log = apps.get_model("tenancy", "AuditEvent").objects
    for tenant_id, oldest in live.values_list("tenant_id").annotate(Min("created_at")).order_by():
        members = apps.get_model("tenancy", "Membership").objects.filter(tenant_id=tenant_id)
        events = log.filter(tenant_id=tenant_id)
        first = live.filter(tenant_id=tenant_id, created_at=oldest).values("id")
        if not events.filter(action="invite.created", target_id__in=first).exists():
            # The log no longer reaches back that far, so anyone's role may have changed.
            members.update(role_changed_at=now)
            continue
        changes = Q(action="member.updated", after__has_key="role") | Q(action__in=["member.removed", "member.left"])
        since = events.filter(changes, created_at__gte=oldest).order_by("created_at")
        for member_id, when in dict(since.values_list("target_id", "created_at")).items():
            members.filter(id=member_id).update(role_changed_at=when)


class Migration(migrations.Migration):
    dependencies = [("accesspolicy", "0001_initial"), ("tenancy", "0004_role_changed_at")]

    operations = [
        migrations.AddIndex(
            model_name="invite",
            index=models.Index(condition=Q(revoked_at=None), fields=["email", "tenant"], name="invite_addresses"),
        ),
        migrations.RunPython(date_role_changes, migrations.RunPython.noop),
    ]
