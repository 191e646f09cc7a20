"""Finds a team's own Django apps."""

from importlib.util import find_spec
from pathlib import Path

from workbench.conf.environment import Environment, fail


def extra_apps(env: Environment) -> tuple[str, ...]:
    names = env.items("WORKBENCH_EXTRA_APPS")
    for name in names:
        try:
            importable = find_spec(name) is not None
        except (ImportError, ValueError):
            importable = False
        if not importable:
            fail("WORKBENCH_EXTRA_APPS", f"cannot import {name}. Install it, or add its folder to PYTHONPATH.")
    return tuple(names)


def template_folders(names: tuple[str, ...]) -> list[Path]:
    specs = filter(None, map(find_spec, names))
    return [Path(folder) / "templates" for spec in specs for folder in spec.submodule_search_locations or ()]
