from typing import Any

from django.apps import AppConfig
from django.utils.module_loading import import_string

from tenancy.caps import Cap, adding


def _require_capacity(sender: Cap, tenant_id: str, amount: int, **signal: Any) -> None:
    # By name, since it loads the policies' schemas, which most commands have no use for.
    import_string("accesspolicy.usage.caps.require_capacity")(tenant_id, sender, amount)


def _features(tenant_id: str, **signal: Any) -> Any:
    return import_string("accesspolicy.usage.engine.chain.read_chain")(tenant_id).features


class UsageConfig(AppConfig):
    name = "accesspolicy.usage"

    def ready(self) -> None:
        from tenancy.branding.sections import features_wanted

        adding.connect(_require_capacity)
        features_wanted.connect(_features)
