"""Removal and the export find their models by convention. A new model fails here until someone has decided."""

import json

from django.apps import apps

from tenancy.models import Membership, Privilege, Tenant
from tests.support.files import downloaded

# Rows that name a member, and why their removal does not simply delete them.
OUTLAST_A_REMOVAL = {
    "tenancy.Token": "revoked one by one, each with its audit event",
    "scim.ScimToken": "ended once its maker is no owner, with its audit event",
    "scim.ScimUser": "the provider's own record",
}

EXPORTED_AS = {
    "tenancy.Tenant": "children",
    "tenancy.Membership": "members",
    "tenancy.Group": "groups",
    "tenancy.GroupMember": "members",
    "tenancy.Grant": "grants",
    "tenancy.Token": "tokens",
    "tenancy.AuditEvent": "auditEvents",
    "accesspolicy.AccessPolicy": "accessPolicy",
    "accesspolicy.Invite": "invites",
    "accesspolicy.InviteRevocation": "invites",
    "usage.Policy": "policies",
    "usage.Revision": "policyHistory",
    "usage.Assignment": "plan",
    "usage.ExternalAccount": "externalAccount",
    "usage.Lease": "leases",
    "usage.Tally": "dailyUse",
    "sharing.Workbench": "workbenches",
    "sharing.Trust": "trust",
    "sharing.Share": "shares",
    "chat.Event": "messages",
    "chat.Blob": "files",
    "catalog.Provider": "providers",
    "catalog.Credential": "credentials",
    "catalog.CatalogEntry": "catalog",
    "sso.Domain": "domains",
    "sso.JoinRequest": "joinRequests",
    "sso.Connection": "ssoConnections",
    "scim.ScimUser": "scimUsers",
}
NOT_EXPORTED = {
    "counters and indexes that other rows imply": [
        "usage.Running",
        "usage.MeterKey",
        "usage.Threshold",
        "usage.Warned",
        "scim.ScimEmail",
        "scim.Deactivation",
    ],
    "digests and secrets": ["accesspolicy.Exclusion", "sso.ProviderSession", "scim.ScimToken"],
    "one person's own": ["chat.Typing", "chat.ReadState", "chat.ThreadState", "chat.Answer", "oidc.LastChoice"],
    "kept only for a while": [
        "outbox.Delivery",
        "outbox.Announcement",
        "outbox.Backlog",
        "outbox.AnnouncedExpiry",
        "roster.Upload",
        "roster.Import",
        "scim.ScimCall",
    ],
    "the operator's": ["outbox.Webhook"],
}


def models_that_name(*targets):
    own = (model for model in apps.get_models() if not model.__module__.startswith("tests."))
    return {model for model in own if any(field.related_model in targets for field in model._meta.local_fields)}


def test_a_model_that_names_a_member_is_a_privilege_or_says_why_not():
    others = {model._meta.label for model in models_that_name(Membership) if not issubclass(model, Privilege)}
    assert others == OUTLAST_A_REMOVAL.keys()


def test_a_model_that_belongs_to_a_tenant_is_exported_or_says_why_not(cast):
    by_id = {model for model in apps.get_models() if "tenant_id" in {field.name for field in model._meta.fields}}
    owned = {model._meta.label for model in models_that_name(Tenant, apps.get_model("sharing.Workbench")) | by_id}
    assert owned == {*EXPORTED_AS, *(label for labels in NOT_EXPORTED.values() for label in labels)}
    sections = json.loads(downloaded(cast.ada.api.get("tenants/acme/export")))
    assert set(EXPORTED_AS.values()) - sections.keys() == set()
