"""Signs and verifies JWTs. The libraries load at first use, so that commands start without them."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from django.conf import settings

from accesspolicy.oidc.keys import published_keys
from accesspolicy.oidc.models import SigningKey
from tenancy.encryption import unseal
from tenancy.text.json import dumps

# The one algorithm that every OpenID Connect client accepts without being told.
ALGORITHM = "RS256"
# The header's `typ`, which keeps one from passing for the other.
ID_TOKEN, ACCESS_TOKEN = "JWT", "at+jwt"


@lru_cache(maxsize=4)
def _private_key(key_id: str) -> Any:
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    return load_pem_private_key(unseal(SigningKey.objects.get(id=key_id).private_key).encode(), password=None)


@lru_cache(maxsize=16)
def _public_key(pem: str) -> Any:
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    return load_pem_public_key(pem.encode())


def sign(claims: Mapping[str, Any], token_type: str, key_id: str) -> str:
    from jwt import api_jws

    return api_jws.encode(dumps(claims), _private_key(key_id), ALGORITHM, headers={"kid": key_id, "typ": token_type})


def verified_claims(token: str, token_type: str, *, even_if_expired: bool = False) -> dict[str, Any] | None:
    """None unless the hub signed it as a token of this type, with a key that it still publishes."""
    import jwt

    try:
        header = jwt.get_unverified_header(token)
        pem = dict(published_keys().values_list("id", "public_key")).get(header.get("kid", ""))
        if pem is None or header.get("typ") != token_type:
            return None
        return jwt.decode(
            token,
            _public_key(pem),
            [ALGORITHM],
            issuer=settings.HUB.base_url,
            # Any app's token will do, and the clock of the node that made it may be ahead of this one's.
            options={"verify_aud": False, "verify_iat": False, "verify_exp": not even_if_expired},
        )
    except (jwt.InvalidTokenError, UnicodeError):
        return None


def public_jwk(key: SigningKey) -> dict[str, Any]:
    from jwt.algorithms import RSAAlgorithm

    numbers = RSAAlgorithm.to_jwk(_public_key(key.public_key), as_dict=True)
    return {"kty": "RSA", "use": "sig", "alg": ALGORITHM, "kid": key.id, "n": numbers["n"], "e": numbers["e"]}
