"""Moves `per_shape_limits` out of `shape_limits` and into the platform's own entry, wherever policies are stored."""

import json
from collections.abc import Callable
from typing import Any

from django.db import migrations
from django.db.models import Value
from django.db.models.functions import Replace

USAGE_POLICY = "namespace.cloud.compute.v1beta.UsagePolicy"
KEY = "per_shape_limits"
OLD_PATH, NEW_PATH = ".shapeLimits.perShapeLimits.", ".perShapeLimits."


def moved(text: str) -> str:
    if KEY not in text:
        return text
    usage = json.loads(text)
    for platform in usage["per_platform_limits"].values():
        if KEY in platform.get("shape_limits", {}):
            platform[KEY] = platform["shape_limits"].pop(KEY)
            if not platform["shape_limits"]:
                del platform["shape_limits"]
    return json.dumps(usage, separators=(",", ":"))


def moved_entries(entries: list[Any]) -> list[Any]:
    return [
        entry | {"value": moved(entry["value"])} if entry.get("policy") == USAGE_POLICY else entry for entry in entries
    ]


def renamed(changes: list[Any]) -> list[Any]:
    return [
        change | {"setting": change["setting"].replace(OLD_PATH, NEW_PATH)}
        if change["setting"].startswith("perPlatformLimits.")
        else change
        for change in changes
    ]


def rewrite(rows: Any, field: str, change: Callable[[Any], Any]) -> None:
    for pk, value in list(rows.values_list("pk", field)):
        rows.model.objects.filter(pk=pk).update(**{field: change(value)})


def move(apps: Any, schema_editor: Any) -> None:
    policies, revisions, plans, thresholds = (
        apps.get_model("usage", name).objects for name in ("Policy", "Revision", "Plan", "Threshold")
    )
    for rows in (policies, revisions, plans):
        rewrite(rows.filter(entries__icontains=KEY), "entries", moved_entries)
    rewrite(policies.filter(usage__contains=KEY), "usage", moved)
    rewrite(revisions.filter(changes__icontains=OLD_PATH), "changes", renamed)
    thresholds.filter(name__contains=OLD_PATH).update(name=Replace("name", Value(OLD_PATH), Value(NEW_PATH)))


class Migration(migrations.Migration):
    dependencies = [("usage", "0002_vacuum_leases_often")]

    operations = [migrations.RunPython(move)]
