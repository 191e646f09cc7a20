"""Works out which plan each bench is on from its history, where applying one left the note "Plan NAME"."""

import re
from itertools import groupby
from typing import Any

from django.db import migrations

APPLIED = re.compile(r"(?:Default plan|Plan) (\S+)")
ROLLED_BACK = re.compile(r"Rolled back to revision (\d+)")


def namings(apps: Any) -> list[tuple[Any, str, str]]:
    """When each plan got each of its names, latest first. The audit log knows those of before a renaming."""
    events = apps.get_model("tenancy", "AuditEvent").objects.filter(
        tenant_id="", action__in=["plan.created", "plan.updated"]
    )
    logged = [
        (at, after["name"], pk)
        for at, after, pk in events.values_list("created_at", "after", "target_id")
        if "name" in after
    ]
    known = {pk for _, _, pk in logged}
    plans = apps.get_model("usage", "Plan").objects.values_list("created_at", "name", "pk")
    return sorted([*logged, *((at, name, str(pk)) for at, name, pk in plans if str(pk) not in known)], reverse=True)


def assign(apps: Any, schema_editor: Any) -> None:
    policies, revisions, plans, assignments = (
        apps.get_model("usage", name).objects for name in ("Policy", "Revision", "Plan", "Assignment")
    )
    existing, named = {str(plan.pk): plan for plan in plans.all()}, namings(apps)
    history = list(revisions.order_by("tenant_id", "number").values_list("tenant_id", "number", "note", "created_at"))
    for tenant_id, rows in groupby(history, lambda row: row[0]):
        own, present = revisions.filter(tenant_id=tenant_id), None
        by_number: dict[int, Any] = {}
        for _, number, note, created_at in rows:
            if applied := APPLIED.fullmatch(note):
                pk = next((pk for since, name, pk in named if name == applied[1] and since <= created_at), "")
                entries = [entry for entry in own.get(number=number).entries if "expirationPolicy" not in entry]
                present = assignments.create(
                    tenant_id=tenant_id, plan=existing.get(pk), entries=entries, created_at=created_at
                )
            elif rolled_back := ROLLED_BACK.fullmatch(note):
                present = by_number.get(int(rolled_back[1]))
            if present:
                by_number[number] = present
                own.filter(number=number).update(assignment=present)
        if present:
            policies.filter(pk=tenant_id).update(assignment=present)


class Migration(migrations.Migration):
    dependencies = [("usage", "0004_assignments_and_warnings")]

    operations = [migrations.RunPython(assign)]
