"""Finds the caller of an API request and, in the same statement, their access to the tenant in its URL."""

from allauth.headless.contrib.rest_framework.authentication import XSessionTokenAuthentication
from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication, SessionAuthentication
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from tenancy.authz.access import Access
from tenancy.authz.actors import Actor
from tenancy.authz.credentials import Credential, bearer_credential, session_credential
from tenancy.authz.gate import look_up
from tenancy.authz.sessions import stored_credential
from tenancy.errors import Forbidden, Unauthenticated


def credential_of(request: Request) -> Credential:
    """The first credential present decides: a bad token never falls back to a cookie."""
    headers = request.META
    if "HTTP_AUTHORIZATION" in headers:
        return bearer_credential(headers["HTTP_AUTHORIZATION"])
    try:
        return _by_session_token(request) if "HTTP_X_SESSION_TOKEN" in headers else _by_cookie(request)
    except exceptions.PermissionDenied as error:
        raise Forbidden("csrf_failed", f"{error.detail} Send the `csrftoken` cookie as `X-CSRFToken`.") from None


def _by_session_token(request: Request) -> Credential:
    key = request.META["HTTP_X_SESSION_TOKEN"]
    if credential := stored_credential(key):
        request._request.session = SessionStore(key)
        return credential
    if (signed_in := XSessionTokenAuthentication().authenticate(request)) is None:
        raise Unauthenticated
    user, request._request.session = signed_in
    return session_credential(request._request, user)


def _by_cookie(request: Request) -> Credential:
    if credential := stored_credential(request._request.COOKIES.get(settings.SESSION_COOKIE_NAME)):
        if request.method not in SAFE_METHODS:
            SessionAuthentication().enforce_csrf(request._request)  # type: ignore[arg-type]
        if hasattr(request._request, "session"):
            # So that the answer varies by cookie.
            request._request.session.accessed = True
        return credential
    signed_in = SessionAuthentication().authenticate(request)
    return session_credential(request._request, signed_in and signed_in[0])


class HubAuthentication(BaseAuthentication):
    """Sets `request.user` to the `Actor` and `request.auth` to the `Access`, if there is one."""

    def authenticate(self, request: Request) -> tuple[Actor, Access | None]:
        view = (request.parser_context or {})["view"]
        return look_up(credential_of(request), view.kwargs.get("tenant"), kinds=view.tenant_kinds)
