"""An access token as a bearer token at the hub."""

import time
from threading import Lock

from cachetools import TTLCache, cached

from accesspolicy.oidc.protocol.grants import live_grant
from accesspolicy.oidc.protocol.signing import ACCESS_TOKEN, verified_claims
from tenancy.authz.credentials import Credential
from tenancy.errors import Unauthenticated
from tenancy.models.token import digest_of

MAX_REMEMBERED = 10_000
# So for this long a node may still take a signature by a key that was withdrawn.
REMEMBERED_SECONDS = 60


# Only what never changes is remembered. Whether the sign-in still stands is the gate's to say, at each request.
@cached(TTLCache(MAX_REMEMBERED, REMEMBERED_SECONDS), key=digest_of, lock=Lock())
def _verified(token: str) -> tuple[Credential, int]:
    claims = verified_claims(token, ACCESS_TOKEN)
    if claims is None or (grant := live_grant(claims["sid"])) is None:
        raise Unauthenticated
    return grant.credential, claims["exp"]


def access_token_credential(token: str) -> Credential:
    credential, expiry = _verified(token)
    if expiry <= time.time():
        raise Unauthenticated
    return credential
