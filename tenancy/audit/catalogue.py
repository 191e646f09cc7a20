"""Every type of event that the hub records or announces. Each app lists its own, in its `event_types.py`."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module

from django.apps import apps
from django.utils.module_loading import module_has_submodule


@dataclass(frozen=True)
class EventType:
    name: str
    # The TypedDict of a webhook's `data`, where that is not an audit event.
    data: type | None = None


def family_of(name: str) -> str:
    return name.partition(".")[0]


@cache
def event_types() -> dict[str, EventType]:
    """By name, in order."""
    modules = [
        import_module(f"{app.name}.event_types")
        for app in apps.get_app_configs()
        if module_has_submodule(app.module, "event_types")
    ]
    listed = {event_type.name: event_type for module in modules for event_type in module.EVENT_TYPES}
    return dict(sorted(listed.items()))


def families() -> set[str]:
    return set(map(family_of, event_types()))
