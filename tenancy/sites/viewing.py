"""What "View as" may open. A page is closed to it until its route is listed here."""

from django.http import HttpRequest

from tenancy.authz.access import Access
from tenancy.authz.requirements import SignInRequired
from tenancy.errors import Forbidden

# Pages that only read, and that show no conversation, secret or invite link. A team's app may add its own.
VIEWABLE_ROUTES = {
    *("", "jsi18n/", "switcher/", "audit/", "settings/", "security/", "tenants/", "who-can-join/"),
    *("members/", "members/<principal:principal_id>/", "invites/", "invites/new/", "join-requests/", "tokens/"),
    *("groups/", "groups/<group_id>/", "grants/", "explain/"),
    *("catalog/", "credentials/", "providers/", "connections/", "workbenches/"),
    *("domains/", "sso/", "scim/", "scim/requests/", "usage/"),
}


def require_viewable(request: HttpRequest, access: Access) -> None:
    if request.method not in ("GET", "HEAD"):
        access.actor.require_acting()
    if access.unmet:
        why = SignInRequired(access.unmet, access.tenant_name).detail
        raise Forbidden(access.unmet.value, f"They are stopped before every page of this bench, and told: {why}")
    if request.resolver_match is None or request.resolver_match.route not in VIEWABLE_ROUTES:
        raise Forbidden("view_only", "This page does not open while you view as someone else.")
