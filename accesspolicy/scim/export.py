"""This app's part of a bench's export."""

from collections.abc import Iterable, Mapping
from typing import Any

from accesspolicy.scim.presenters import user_data
from accesspolicy.scim.provisioning.users import users_in
from tenancy.authz.access import Access
from tenancy.db.sizes import in_chunks


def export_sections(access: Access) -> dict[str, Iterable[Mapping[str, Any]]]:
    access.require_owner()
    users = in_chunks(users_in(access.tenant_id).select_related("member"))
    return {"scimUsers": ({**user_data(user), "resource": user.resource} for user in users)}
