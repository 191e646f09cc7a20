"""The parts of a bench's admin that an operator can hide, or keep for some plans."""

from enum import StrEnum

from django.dispatch import Signal

from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.branding.current import current_branding
from tenancy.errors import Forbidden
from tenancy.models import Tenant

ON, OFF, FEATURE_PREFIX = "on", "off", "feature:"


class Section(StrEnum):
    WORKBENCHES = "workbenches"
    CHILDREN = "children"
    CONNECTIONS = "connections"
    CATALOG = "catalog"
    USAGE = "usage"
    TOKENS = "tokens"
    GROUPS = "groups"
    SSO = "sso"
    SCIM = "scim"
    WEBHOOKS = "webhooks"


# Sent with `tenant_id`. `accesspolicy.usage` answers with the features of the tenant's plan.
features_wanted = Signal()


def setting_of(section: str) -> str:
    return str(current_branding().sections.get(section, ON))


def is_shown(actor: Actor, section: Section) -> bool:
    return actor.operator or setting_of(section) != OFF


def missing_feature(bench: Access | Tenant, section: Section) -> str | None:
    """The feature that the section takes, if the bench's plan lacks it. The root is the operator's, and needs none."""
    setting = setting_of(section)
    if not setting.startswith(FEATURE_PREFIX) or bench.parent_id is None:
        return None
    feature = setting.removeprefix(FEATURE_PREFIX)
    answers = features_wanted.send(section, tenant_id=bench.tenant_id if isinstance(bench, Access) else bench.id)
    return None if any(feature in (features or ()) for _, features in answers) else feature


def require_feature(bench: Access | Tenant, section: Section) -> None:
    """For an action that makes something new. Using, changing and deleting what exists need no feature."""
    if feature := missing_feature(bench, section):
        detail = f"This needs the “{feature}” feature, which this bench's plan does not include."
        raise Forbidden("feature_required", detail, feature=feature)
