"""What tokens and userinfo say about a person in a bench."""

import secrets
import time
from typing import Any

from django.conf import settings

from accesspolicy.oidc.protocol.grants import Grant
from accesspolicy.oidc.protocol.signing import ACCESS_TOKEN, ID_TOKEN, sign
from accesspolicy.usage.engine.chain import read_chain
from tenancy.authz.access import Access
from tenancy.authz.gate import look_up
from tenancy.db.sql import fetch_prepared
from tenancy.errors import Refusal
from tenancy.text.json import dumps

TOKEN_SECONDS = 300
# With three lists of this size a token still fits in the 8 KB that servers allow a header.
MAX_LIST_BYTES = 1200

_LISTS = ("features", "groups", "group_ids")
# From allauth's words to RFC 8176's, which has none for another provider's sign-in. `fed` is the usual one.
_AMR = {"password": "pwd", "mfa": "mfa", "code": "otp", "socialaccount": "fed", "sso": "fed"}
_GROUPS = """
SELECT g.id, g.name, t.parent_id IS NULL
FROM tenancy_groupmember m JOIN tenancy_group g ON g.id = m.group_id JOIN tenancy_tenant t ON t.id = g.tenant_id
WHERE m.principal_id = %s ORDER BY g.folded_name, g.id"""

Claims = dict[str, Any]


def group_claims(access: Access) -> Claims:
    """Names only the root's groups. A customer can call their own anything, and so pass for one that an app trusts."""
    rows = fetch_prepared(_GROUPS, [access.principal_id])
    return {"groups": [name for _, name, of_root in rows if of_root], "group_ids": [row[0] for row in rows]}


def present_claims(grant: Grant) -> Claims | None:
    """Asks the gate again. None if it no longer admits the person to the bench."""
    try:
        access = look_up(grant.credential, grant.tenant_id)[1]
        if access is None:
            return None
        features = read_chain(grant.tenant_id).features
    except Refusal:
        return None
    return {
        "sub": grant.user_id,
        "org_id": grant.tenant_id,
        "org_slug": grant.tenant_slug,
        "org_name": grant.tenant_name,
        "role": grant.role,
        "features": features,
        **group_claims(access),
        "amr": [_AMR.get(method, method) for method in grant.methods.split()],
        "auth_time": grant.auth_time,
    }


def profile_claims(grant: Grant) -> Claims:
    return {"email": grant.email, "email_verified": bool(grant.email_verified), "name": grant.name}


def _fitting_a_header(claims: Claims) -> Claims:
    omitted = [name for name in _LISTS if len(dumps(claims[name])) > MAX_LIST_BYTES]
    if not omitted:
        return claims
    return {name: value for name, value in claims.items() if name not in omitted} | {"omitted_claims": omitted}


def signed_tokens(grant: Grant, claims: Claims, key_id: str, *, nonce: str = "") -> dict[str, Any]:
    now = int(time.time())
    common = _fitting_a_header(claims) | {
        "iss": settings.HUB.base_url,
        "aud": grant.app_id,
        "iat": now,
        "exp": now + TOKEN_SECONDS,
        "sid": grant.id,
    }
    return {
        "token_type": "Bearer",
        "expires_in": TOKEN_SECONDS,
        "access_token": sign(common | {"client_id": grant.app_id, "jti": secrets.token_hex(12)}, ACCESS_TOKEN, key_id),
        "id_token": sign(common | profile_claims(grant) | ({"nonce": nonce} if nonce else {}), ID_TOKEN, key_id),
    }
