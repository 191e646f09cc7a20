"""Finds the caller of an API request and, in the same statement, their access to the tenant in its URL."""

from allauth.headless.contrib.rest_framework.authentication import XSessionTokenAuthentication
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.request import Request

from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.credentials import Credential, bearer_credential, session_credential
from tenancy.authz.gate import look_up
from tenancy.errors import Forbidden


def credential_of(request: Request) -> Credential:
    """The first credential present decides: a bad token never falls back to a cookie."""
    headers = request._request.META
    if "HTTP_AUTHORIZATION" in headers:
        return bearer_credential(headers["HTTP_AUTHORIZATION"])
    if "HTTP_X_SESSION_TOKEN" in headers:
        signed_in = XSessionTokenAuthentication().authenticate(request)
        if signed_in is not None:
            request._request.session = signed_in[1]
    else:
        try:
            signed_in = SessionAuthentication().authenticate(request)
        except exceptions.PermissionDenied as error:
            raise Forbidden("csrf_failed", f"{error.detail} Send the `csrftoken` cookie as `X-CSRFToken`.") from None
    return session_credential(request._request, signed_in and signed_in[0])


class HubAuthentication(BaseAuthentication):
    """Sets `request.user` to the `Actor` and `request.auth` to the `Access`, if there is one."""

    def authenticate(self, request: Request) -> tuple[Actor, Access | None]:
        view = (request.parser_context or {})["view"]
        return look_up(credential_of(request), view.kwargs.get("tenant"), kinds=view.tenant_kinds)
