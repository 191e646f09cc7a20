"""Every type of event that the hub records or announces. Each app lists its own, in its `event_types.py`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from django.apps import apps
from django.utils.module_loading import module_has_submodule

Facts = Mapping[str, Any]


@dataclass(frozen=True)
class EventType:
    name: str
    # What the audit log says, or a function of `before` and `after` that chooses it. It may hold {actor}, {target},
    # {key} for a fact from `after` or else `before`, and {old.key} for one from `before`.
    sentence: str | Callable[[Facts, Facts], str] = ""
    # The facts that the sentence tells without a placeholder. All others are shown as details.
    implied: tuple[str, ...] = ()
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
