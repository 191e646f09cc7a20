"""This app's part of a bench's export."""

from collections.abc import Iterable, Mapping
from typing import Any

from accesspolicy.sso.connections import connections_of
from accesspolicy.sso.domains.claims import domains_of
from accesspolicy.sso.domains.joining import pending_requests
from accesspolicy.sso.presenters import connection_data, domain_data, join_request_data
from accesspolicy.sso.requirement import read_requirement
from tenancy.authz.access import Access
from tenancy.db.sizes import in_chunks


def export_sections(access: Access) -> dict[str, Iterable[Mapping[str, Any]]]:
    if access.is_root:
        return {}
    return {
        "domains": map(domain_data, domains_of(access)),
        "joinRequests": map(join_request_data, in_chunks(pending_requests(access))),
        "ssoConnections": map(connection_data, connections_of(access)),
        "ssoRequirement": [read_requirement(access)],
    }
