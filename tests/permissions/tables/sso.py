from accesspolicy.sso.models import Connection, Domain, JoinRequest
from tenancy.encryption import seal
from tests.permissions import ADMINS, EVERYONE, OWNERS, PEOPLE, SIGNED_IN, Route


def furnish(cast):
    # Vouched for, so that its page has no Verify button: the tests press each one, and it would ask a name server.
    domain = Domain.objects.create(
        tenant=cast.acme, name="example.com", verified=True, vouched_for=True, joining="request"
    )
    # A name that no resolver takes, so that verifying it asks nobody.
    unproven = Domain.objects.create(tenant=cast.acme, name=f"{'x' * 64}.test")
    connection = Connection.objects.create(tenant=cast.acme, protocol="saml", name="Okta")
    request = JoinRequest.objects.create(tenant=cast.acme, user=cast.nia.user)
    return {"domain_id": domain.id, "unproven": unproven.id, "connection_id": connection.id, "request_id": request.id}


def plant(cast, marker):
    Domain.objects.create(tenant=cast.globex, name=f"{marker.lower()}.test", verified=True, vouched_for=True)
    Connection.objects.create(tenant=cast.globex, protocol="oidc", name=marker, client_secret=seal(marker))


def _same_for_all(status, **params):
    return Route(EVERYONE, params=params, statuses=dict.fromkeys(PEOPLE | {"anonymous"}, status))


T = "tenants/<tenant>"
_ASKING = {"owner": 409, "admin": 409, "member": 409, "suspended": 403, "removed": 403, "agent": 403, "partner": 403}

API = {
    f"GET {T}/domains": Route(OWNERS),
    f"POST {T}/domains": Route(OWNERS, {"domain": "example.org"}),
    f"GET {T}/domains/<domain_id>": Route(OWNERS),
    f"PATCH {T}/domains/<domain_id>": Route(OWNERS, {"joining": "off"}),
    f"DELETE {T}/domains/<domain_id>": Route(OWNERS),
    f"POST {T}/domains/<domain_id>/verify": Route(
        OWNERS, params={"domain_id": "<unproven>"}, statuses=dict.fromkeys(OWNERS, 409)
    ),
    f"GET {T}/join-requests": Route(ADMINS),
    f"POST {T}/join-requests": Route(SIGNED_IN, statuses=_ASKING),
    f"POST {T}/join-requests/<request_id>/approve": Route(ADMINS),
    f"POST {T}/join-requests/<request_id>/decline": Route(ADMINS),
    f"GET {T}/sso-connections": Route(OWNERS),
    f"POST {T}/sso-connections": Route(OWNERS, {"protocol": "oidc", "name": "Entra"}),
    f"GET {T}/sso-connections/<connection_id>": Route(OWNERS),
    f"PATCH {T}/sso-connections/<connection_id>": Route(OWNERS, {"name": "Renamed"}),
    f"DELETE {T}/sso-connections/<connection_id>": Route(OWNERS),
    f"GET {T}/sso-requirement": Route(OWNERS),
    f"PUT {T}/sso-requirement": Route(OWNERS, {"required": False}),
}

PAGES = {
    "t/<tenant>/domains/": Route(OWNERS),
    "t/<tenant>/domains/<domain_id>/": Route(OWNERS),
    "t/<tenant>/domains/<domain_id>/verify/": Route(OWNERS, params={"domain_id": "<unproven>"}),
    "t/<tenant>/domains/<domain_id>/delete/": Route(OWNERS),
    "t/<tenant>/join-requests/": Route(ADMINS),
    "t/<tenant>/sso/": Route(OWNERS),
    "t/<tenant>/sso/new/": Route(OWNERS),
    "t/<tenant>/sso/<connection_id>/": Route(OWNERS),
    "t/<tenant>/sso/<connection_id>/test/": Route(OWNERS),
    "t/<tenant>/sso/<connection_id>/disable/": Route(OWNERS),
    "t/<tenant>/sso/<connection_id>/delete/": Route(OWNERS),
    # Who is signed in counts for nothing at these. This connection is not active, and speaks SAML.
    "sso/<reference>/": _same_for_all(404, reference="<connection_id>"),
    "sso/<connection_id>/callback/": _same_for_all(404),
    "sso/<connection_id>/acs/": _same_for_all(405),
    "sso/<connection_id>/metadata/": Route(EVERYONE),
}
