"""The authorization code flow, with a nonce and PKCE, against a provider that a stranger may run."""

import contextlib
import hashlib
import re
import secrets
from base64 import b64encode
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

import jwt
from django.utils.http import urlsafe_base64_encode

from accesspolicy.signin.claims import read_profile
from accesspolicy.sso.models import Connection
from accesspolicy.sso.protocols.answers import Asserted, Departure, NotAccepted, ProviderFailed, Secrets
from accesspolicy.sso.protocols.fetching import Fetcher, calling, json_object, require_ok
from tenancy.db.tree import customer_of
from tenancy.encryption import unseal
from tenancy.text.links import with_parameters

CLOCK_SKEW_SECONDS = 120
MAX_KEYS_TRIED = 5

_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA")
_ENTRA = "https://login.microsoftonline.com/"
_ERRORS = {
    "access_denied": "The provider did not let you in. Your administrator may have to assign you to this app.",
    "invalid_client": "The provider does not accept the client id or secret.",
    "invalid_grant": "The provider does not accept its own code. It may have expired, so try again.",
    "invalid_request": "The provider calls the request invalid. Check the redirect URI that it has.",
    "invalid_scope": "The provider refuses one of the scopes openid, email, profile and groups.",
    "unauthorized_client": "The provider does not let this client use the authorization code flow.",
}


def depart(connection: Connection, *, hint: str = "", afresh: bool = False) -> Departure:
    with calling(customer_of(connection.tenant_id)) as fetcher:
        document = fetcher.get_json(
            f"{connection.issuer.rstrip('/')}/.well-known/openid-configuration", "discovery document"
        )
    issuer = document.get("issuer")
    if not isinstance(issuer, str) or issuer.rstrip("/") != connection.issuer.rstrip("/"):
        raise ProviderFailed("The provider's discovery document names another issuer. Enter it exactly as it is there.")
    kept = {"issuer": issuer, "nonce": secrets.token_urlsafe(24), "verifier": secrets.token_urlsafe(48)}
    for name in ("token_endpoint", "jwks_uri", *(["userinfo_endpoint"] if document.get("userinfo_endpoint") else [])):
        kept[name] = fetcher.checked(document.get(name), name)
    methods = _listed(document, "token_endpoint_auth_methods_supported")
    if "client_secret_post" in methods and "client_secret_basic" not in methods:
        kept["secret_in_form"] = "yes"
    with_groups = connection.groups_claim and "groups" in _listed(document, "scopes_supported")
    state = secrets.token_urlsafe(24)
    url = with_parameters(
        fetcher.checked(document.get("authorization_endpoint"), "authorization_endpoint"),
        response_type="code",
        client_id=connection.client_id,
        redirect_uri=connection.redirect_uri,
        scope="openid email profile" + (" groups" if with_groups else ""),
        state=state,
        nonce=kept["nonce"],
        code_challenge=urlsafe_base64_encode(hashlib.sha256(kept["verifier"].encode()).digest()),
        code_challenge_method="S256",
        login_hint=hint or None,
        prompt="login" if afresh else None,
    )
    return Departure(url, state, kept)


def _listed(document: Mapping[str, Any], name: str) -> list[Any]:
    value = document.get(name)
    return value if isinstance(value, list) else []


def arrive(connection: Connection, query: Mapping[str, Any], kept: Secrets) -> Asserted:
    if query.get("iss", kept["issuer"]) != kept["issuer"]:
        raise NotAccepted("The answer is from another issuer.")
    if "error" in query or not query.get("code"):
        raise NotAccepted(_ERRORS.get(query.get("error", ""), "The provider did not sign you in."))
    with calling(customer_of(connection.tenant_id)) as fetcher:
        tokens = _redeem(fetcher, connection, query["code"], kept)
        id_token = _verified(tokens.get("id_token"), fetcher.get_json(kept["jwks_uri"], "key set"), connection, kept)
        userinfo = {}
        if "userinfo_endpoint" in kept:
            bearer = {"Authorization": f"Bearer {tokens.get('access_token')}"}
            userinfo = fetcher.get_json(kept["userinfo_endpoint"], "userinfo endpoint", bearer)
            if userinfo.get("sub") != id_token["sub"]:
                raise NotAccepted("The userinfo is about someone other than the ID token.")
    return _asserted(id_token, userinfo)


def _redeem(fetcher: Fetcher, connection: Connection, code: str, kept: Secrets) -> dict[str, Any]:
    form = {
        "grant_type": "authorization_code",
        "code": code,
        "redirect_uri": connection.redirect_uri,
        "code_verifier": kept["verifier"],
    }
    headers, secret = {"Accept": "application/json"}, unseal(connection.client_secret)
    if "secret_in_form" in kept:
        form |= {"client_id": connection.client_id, "client_secret": secret}
    else:
        pair = f"{quote(connection.client_id, safe='')}:{quote(secret, safe='')}"
        headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
    status, body = fetcher.send(kept["token_endpoint"], "token endpoint", form=urlencode(form), headers=headers)
    if status in (400, 401) and (known := _ERRORS.get(str(json_object(body, "token endpoint").get("error")))):
        raise ProviderFailed(known)
    return json_object(require_ok(status, body, "token endpoint"), "token endpoint")


def _verified(token: object, key_set: Mapping[str, Any], connection: Connection, kept: Secrets) -> dict[str, Any]:
    if not isinstance(token, str):
        raise ProviderFailed("The provider sent no ID token.")
    try:
        claims = _decoded(token, key_set, audience=connection.client_id, issuer=kept["issuer"])
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError) as error:
        # The error's own text may quote the token.
        reason = re.sub(r"(?<=.)(?=[A-Z][a-z])", " ", type(error).__name__.removesuffix("Error")).lower()
        raise NotAccepted(f"The ID token is not valid: {reason}.") from None
    if claims.get("nonce") != kept["nonce"]:
        raise NotAccepted("The ID token belongs to another sign-in: its nonce differs.")
    if claims.get("azp", connection.client_id) != connection.client_id:
        raise NotAccepted("The ID token was issued to another client.")
    return claims


def _decoded(token: str, key_set: Mapping[str, Any], *, audience: str, issuer: str) -> dict[str, Any]:
    header = jwt.get_unverified_header(token)
    if header.get("alg") not in _ALGORITHMS:
        raise jwt.InvalidAlgorithmError
    keys = [key for key in _listed(key_set, "keys") if isinstance(key, dict) and key.get("use", "sig") == "sig"]
    # A private part would make the library test primes of the provider's choosing, for as long as it likes.
    named = [key for key in keys if header.get("kid") in (None, key.get("kid")) and "d" not in key]
    for key in named[:MAX_KEYS_TRIED]:
        with contextlib.suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError):
            return jwt.decode(
                token,
                jwt.PyJWK(key, header["alg"]),
                algorithms=_ALGORITHMS,
                audience=audience,
                issuer=[issuer],
                leeway=CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iat", "sub"]},
            )
    raise jwt.InvalidSignatureError


def _asserted(id_token: dict[str, Any], userinfo: dict[str, Any]) -> Asserted:
    claims = id_token | userinfo
    if id_token["iss"].startswith(_ENTRA) and not claims.get("email"):
        # The name that an administrator gave them. Elsewhere people choose this claim themselves.
        id_token = id_token | {"email": id_token.get("preferred_username")}
    profile = read_profile("", id_token, userinfo)
    return Asserted(id_token["sub"], None if profile.disowned else profile.address, profile.name, claims)
