"""This app's part of a bench's export."""

from collections.abc import Iterable, Mapping
from typing import Any

from tenancy import audit, directory
from tenancy.actions.groups import groups_in
from tenancy.authz.access import Access
from tenancy.db.sizes import in_chunks
from tenancy.models import Grant, Membership, Token
from tenancy.presenters import audit_event_data, grant_data, group_data, member_presenter, tenant_data, token_data


def export_sections(access: Access) -> dict[str, Iterable[Mapping[str, Any]]]:
    access.require_owner()
    here = {"tenant_id": access.tenant_id}
    members = directory.with_groups(Membership.objects.filter(**here).select_related("user"))
    return {
        "children": map(tenant_data, in_chunks(directory.children(access))),
        "members": map(member_presenter(access), in_chunks(members)),
        "groups": (group_data(group, access.tenant_id) for group in in_chunks(groups_in(access.tenant_id))),
        "grants": map(grant_data, in_chunks(Grant.objects.filter(**here))),
        "tokens": map(_token_data, in_chunks(Token.objects.filter(**here))),
        "auditEvents": map(audit_event_data, in_chunks(audit.events_of(access))),
    }


def _token_data(token: Token) -> dict[str, Any]:
    # The hint is a piece of the secret.
    return {key: value for key, value in token_data(token).items() if key != "hint"}
