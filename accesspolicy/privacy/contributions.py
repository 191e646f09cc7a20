"""An app that this one cannot import, such as a team's own, takes part through its `personal_data` module."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from django.conf import settings


def contributed(name: str) -> list[Any]:
    """What each of those modules has under this name."""
    modules = [import_module(path) for app in settings.HUB_APPS if find_spec(path := f"{app}.personal_data")]
    return [getattr(module, name) for module in modules if hasattr(module, name)]
