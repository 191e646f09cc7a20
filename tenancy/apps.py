from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core import checks
from django.utils.module_loading import import_string


def _check_scoping(**kwargs: Any) -> Any:
    # By name, since it loads every page and route, which a command has no use for.
    return import_string("tenancy.extensions.checks.check_team_apps")() if settings.HUB.extra_apps else []


class TenancyConfig(AppConfig):
    name = "tenancy"

    def ready(self) -> None:
        checks.register(_check_scoping, "scoping")
