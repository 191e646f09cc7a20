"""What a client reads to configure itself."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from accesspolicy.oidc.keys import published_keys
from accesspolicy.oidc.protocol.requests import PROMPTS
from accesspolicy.oidc.protocol.signing import ALGORITHM, public_jwk
from accesspolicy.oidc.protocol.tokens import GRANT_TYPES
from tenancy.text.json import json_response
from tenancy.text.links import absolute, hub_path

_CLIENT_AUTHENTICATION = ["client_secret_basic", "client_secret_post", "none"]
_CLAIMS = "sub email email_verified name org_id org_slug org_name role features groups group_ids amr auth_time sid"


def _public(document: dict[str, Any]) -> HttpResponse:
    response = json_response(document)
    response["Access-Control-Allow-Origin"] = "*"
    # Clients keep these themselves, and must get past any cache when they meet a new key.
    response["Cache-Control"] = "no-cache"
    return response


@require_safe
def configuration(request: HttpRequest) -> HttpResponse:
    return _public(
        {
            "issuer": settings.HUB.base_url,
            "authorization_endpoint": absolute(hub_path("oidc_authorize")),
            "token_endpoint": absolute(hub_path("oidc_token")),
            "userinfo_endpoint": absolute(hub_path("oidc_userinfo")),
            "revocation_endpoint": absolute(hub_path("oidc_revoke")),
            "end_session_endpoint": absolute(hub_path("oidc_logout")),
            "jwks_uri": absolute(hub_path("oidc_jwks")),
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": list(GRANT_TYPES),
            "code_challenge_methods_supported": ["S256"],
            "prompt_values_supported": PROMPTS,
            "scopes_supported": ["openid", "email", "profile", "offline_access"],
            "claims_supported": _CLAIMS.split(),
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": [ALGORITHM],
            "token_endpoint_auth_methods_supported": _CLIENT_AUTHENTICATION,
            "revocation_endpoint_auth_methods_supported": _CLIENT_AUTHENTICATION,
            "authorization_response_iss_parameter_supported": True,
            "request_uri_parameter_supported": False,
        }
    )


@require_safe
def jwks(request: HttpRequest) -> HttpResponse:
    return _public({"keys": [public_jwk(key) for key in published_keys().order_by("state")]})
