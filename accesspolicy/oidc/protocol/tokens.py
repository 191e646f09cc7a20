"""The endpoints that an app calls by itself: token, revocation and userinfo."""

import base64
import hashlib
from collections.abc import Callable
from functools import wraps
from typing import NamedTuple
from urllib.parse import unquote_plus

from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST

from accesspolicy.oidc.protocol import grants
from accesspolicy.oidc.protocol.claims import present_claims, profile_claims, signed_tokens
from accesspolicy.oidc.protocol.errors import OAuthError, parameters_in, uncached_json
from accesspolicy.oidc.protocol.signing import ACCESS_TOKEN, verified_claims
from tenancy.db.sql import fetch_prepared
from tenancy.models.token import digest_of

Form = dict[str, str]

_CLIENT = (
    "SELECT id, secret_digest, (SELECT id FROM oidc_signingkey WHERE state = 'current') FROM oidc_app WHERE id = %s"
)
# The parameter that holds the code or token of each grant type.
GRANT_TYPES = {"authorization_code": "code", "refresh_token": "refresh_token"}


class Client(NamedTuple):
    id: str
    secret_digest: str
    # Read at each call, so that every node follows a rotation at once.
    signing_key_id: str


def _claimed_identity(request: HttpRequest, form: Form) -> tuple[str, str]:
    scheme, _, encoded = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "basic":
        return form.get("client_id", ""), form.get("client_secret", "")
    try:
        client_id, _, secret = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return "", ""
    return unquote_plus(client_id), unquote_plus(secret)


def _authenticated_client(request: HttpRequest, form: Form) -> Client:
    client_id, secret = _claimed_identity(request, form)
    rows = fetch_prepared(_CLIENT, [client_id]) if client_id.isprintable() else []
    client = Client(*rows[0]) if rows else None
    if client and constant_time_compare(client.secret_digest, secret and digest_of(secret)):
        return client
    if client is None and client_id and form.get("grant_type") == "refresh_token":
        # The one error at which every library signs its user out.
        raise OAuthError("invalid_grant", "No app has this client id. It may have been deleted.")
    raise OAuthError("invalid_client", "The client id or secret is wrong. A public app sends no secret.")


def client_endpoint(handler: Callable[[Client, Form], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    @csrf_exempt
    @require_POST
    @wraps(handler)
    def view(request: HttpRequest) -> HttpResponse:
        try:
            if request.content_type == "application/json":
                raise OAuthError("invalid_request", "Send a form, as application/x-www-form-urlencoded.")
            form = parameters_in(request.POST)
            return handler(_authenticated_client(request, form), form)
        except OAuthError as error:
            return error.response()

    return view


def _required(form: Form, name: str) -> str:
    if name not in form:
        raise OAuthError("invalid_request", f"{name} is missing.")
    return form[name]


def _require_same_requester(grant: grants.Grant, form: Form) -> None:
    # PKCE makes the redirect needless here, and OAuth 2.1 clients leave it out.
    if form.get("redirect_uri", grant.redirect_uri) != grant.redirect_uri:
        raise OAuthError("invalid_grant", "redirect_uri is not the one that the code was sent to.")
    digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
    challenge = base64.urlsafe_b64encode(digest).rstrip(b"=")
    if "code_verifier" not in form or not constant_time_compare(challenge, grant.code_challenge):
        raise OAuthError("invalid_grant", "code_verifier is missing, or does not match the code_challenge.")


@client_endpoint
def token(client: Client, form: Form) -> HttpResponse:
    parameter = GRANT_TYPES.get(_required(form, "grant_type"))
    if parameter is None:
        raise OAuthError("unsupported_grant_type", f"grant_type is {' or '.join(GRANT_TYPES)}.")
    grant, generation = grants.grant_behind(_required(form, parameter)) or (None, 0)
    is_code = generation == 0
    if grant is None or grant.app_id != client.id or is_code != (parameter == "code"):
        raise OAuthError("invalid_grant", f"The {parameter} is unknown, expired, revoked, or another app's.")
    if is_code:
        _require_same_requester(grant, form)
    claims = present_claims(grant)
    if claims is None:
        grants.end(grant.id)
        raise OAuthError("invalid_grant", "The person no longer has access to this organization.")
    # Signed first, so that a failure here leaves the app with a token that it can try again.
    tokens = signed_tokens(grant, claims, client.signing_key_id, nonce=grant.nonce if is_code else "")
    if not grants.spend(grant, generation):
        raise OAuthError("invalid_grant", f"The {parameter} was used before, so this sign-in has ended.")
    return uncached_json(tokens | {"refresh_token": grants.secret_of(grant, generation + 1)})


def _grant_of_access_token(token: str, *, even_if_expired: bool = False) -> grants.Grant | None:
    claims = verified_claims(token, ACCESS_TOKEN, even_if_expired=even_if_expired)
    return grants.live_grant(claims["sid"]) if claims else None


@client_endpoint
def revoke(client: Client, form: Form) -> HttpResponse:
    """Either kind of token ends the whole sign-in. As RFC 7009 says, an unknown one is no error."""
    given = _required(form, "token")
    behind = grants.grant_behind(given)
    grant = behind[0] if behind else _grant_of_access_token(given, even_if_expired=True)
    if grant and grant.app_id == client.id:
        grants.end(grant.id)
    return uncached_json({})


@csrf_exempt
@require_http_methods(["GET", "HEAD", "POST"])
def userinfo(request: HttpRequest) -> HttpResponse:
    scheme, _, given = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    grant = _grant_of_access_token(given.strip()) if scheme.lower() == "bearer" else None
    if grant and (claims := present_claims(grant)):
        return uncached_json(claims | profile_claims(grant))
    response = uncached_json({"error": "invalid_token", "error_description": "Send a live access token."}, 401)
    response["WWW-Authenticate"] = 'Bearer error="invalid_token"'
    return response
