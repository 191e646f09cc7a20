"""This app's part of a bench's export."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from tenancy import audit, directory
from tenancy.authz.access import Access
from tenancy.models import Grant, Membership, Token
from tenancy.presenters import audit_event_data, grant_data, member_data, tenant_data, token_data

_OLDEST_FIRST = ("created_at", "id")


def export_sections(access: Access) -> dict[str, Iterable[Mapping[str, Any]]]:
    access.require_owner()
    here = {"tenant_id": access.tenant_id}
    members = Membership.objects.filter(**here).select_related("user")
    return {
        "children": map(tenant_data, directory.children(access).order_by(*_OLDEST_FIRST).iterator()),
        "members": map(partial(member_data, access), members.order_by(*_OLDEST_FIRST).iterator()),
        "grants": map(grant_data, Grant.objects.filter(**here).order_by(*_OLDEST_FIRST).iterator()),
        "tokens": map(_token_data, Token.objects.filter(**here).order_by(*_OLDEST_FIRST).iterator()),
        "auditEvents": map(audit_event_data, audit.events_of(access).order_by(*_OLDEST_FIRST).iterator()),
    }


def _token_data(token: Token) -> dict[str, Any]:
    # The hint is a piece of the secret.
    return {key: value for key, value in token_data(token).items() if key != "hint"}
