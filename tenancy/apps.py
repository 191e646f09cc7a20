from typing import Any

from django.apps import AppConfig
from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string


def _check_scoping(**kwargs: Any) -> Any:
    # By name, since it loads every page and route, which a command has no use for.
    return import_string("tenancy.system_check.check_team_apps")() if settings.HUB.extra_apps else []


class TenancyConfig(AppConfig):
    name = "tenancy"

    def ready(self) -> None:
        if settings.AUTH_USER_MODEL != "tenancy.User":
            raise ImproperlyConfigured(
                "AUTH_USER_MODEL must be tenancy.User. A project with its own users runs the hub beside it, and calls "
                "its API."
            )
        checks.register(_check_scoping, "scoping")
