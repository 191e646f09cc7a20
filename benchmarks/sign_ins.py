"""The code exchange and the refresh. Each code and token works once, so every round starts from a fresh stock.

Both sides take `client_secret_basic` and PKCE, rotate the refresh token, read the person's role anew, and sign an
access token and an ID token with RS256 and a 2,048-bit key.
"""

import base64
import hashlib
import json
from urllib.parse import urlencode

import jwt

from benchmarks.dataset import HERE, PEOPLE
from benchmarks.load import Operation

EXCHANGE, REFRESH = "code exchange", "refresh"
CALLBACK, VERIFIER, RESOURCE = "https://product.example.com/callback", "v" * 64, "https://product.example.com/api"
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).rstrip(b"=").decode()
SCOPES = ["openid", "email", "profile", "offline_access"]

# Each person signs in by their first seat, whose number is their own.
_PEOPLE = f"generate_series(1, {PEOPLE}) n"
_HUB_STOCK = """
TRUNCATE oidc_appsignin;
INSERT INTO oidc_appsignin
    (id, app_id, principal_id, methods, auth_time, redirect_uri, code_challenge, nonce, generation, expires_at)
SELECT 'sgn_' || left(md5('tok' || n), 24), '{app}', 'prn_' || left(md5('prn' || n), 24), 'password',
    extract(epoch FROM now()), '{callback}', '{challenge}', 'nonce', {generation}, now() + interval '1 hour'
FROM {people};
ANALYZE oidc_appsignin"""
_HUB_SECRETS = """
from accesspolicy.oidc.protocol.grants import secret_of
from benchmarks.dataset import everyone
for caller in everyone():
    sign_in = AppSignIn(id=f"sgn_{caller.token[:24]}", salt="")
    print(caller.token, secret_of(sign_in, 0), secret_of(sign_in, 1))
"""

_DIGEST = "translate(encode(sha256(md5('tok' || n)::bytea), 'base64'), '+/=', '-_')"
_PEER_CODES = """
TRUNCATE verification, "oauthRefreshToken" CASCADE;
INSERT INTO verification (id, identifier, value, "expiresAt")
SELECT 'v' || n, {digest}, json_build_object('type', 'authorization_code', 'query', '{query}'::json,
    'sessionId', 's' || n, 'userId', 'u' || n, 'referenceId', "organizationId"), now() + interval '1 hour'
FROM {people} JOIN member ON id = 'm' || n;
ANALYZE verification"""
_PEER_TOKENS = """
TRUNCATE "oauthRefreshToken" CASCADE;
INSERT INTO "oauthRefreshToken" (id, token, "clientId", "sessionId", "userId", "referenceId", resources, scopes,
    "authTime", "createdAt", "expiresAt")
SELECT 'r' || n, {digest}, 'product', 's' || n, 'u' || n, "organizationId", '["{resource}"]', '{scopes}',
    now(), now(), now() + interval '1 hour'
FROM {people} JOIN member ON id = 'm' || n;
ANALYZE "oauthRefreshToken\""""


def _is_right(caller, answer):
    access, identity = (
        jwt.decode_complete(answer[name], options={"verify_signature": False}) for name in ("access_token", "id_token")
    )
    return (
        all(token["header"]["alg"] == "RS256" and len(token["signature"]) == 256 for token in (access, identity))
        and access["payload"]["org_slug"] == f"tenant-{caller.tenant}"
        and access["payload"]["role"] == ("admin" if caller.is_admin else "member")
        and identity["payload"]["sub"] == access["payload"]["sub"]
        and bool(answer["refresh_token"])
    )


def _operations(path, client, *, code_of, token_of, codes, tokens):
    basic = "Authorization", f"Basic {base64.b64encode(client.encode()).decode()}"

    def operation(form, stock):
        def body(caller):
            return urlencode(form(caller))

        return Operation("POST", lambda _: path, body, _is_right, "id_token", credential=lambda _: basic, stock=stock)

    exchange = {"grant_type": "authorization_code", "redirect_uri": CALLBACK, "code_verifier": VERIFIER}
    return {
        EXCHANGE: operation(lambda caller: {**exchange, "code": code_of(caller)}, codes),
        REFRESH: operation(lambda caller: {"grant_type": "refresh_token", "refresh_token": token_of(caller)}, tokens),
    }


def of_workbench(hub):
    app = json.loads(hub.run("app", "create", "Product", "--redirect-uri", CALLBACK, "--json"))
    lines = hub.run("shell", "-v0", "--command", _HUB_SECRETS, PYTHONPATH=str(HERE.parent)).splitlines()
    secrets = {token: both for token, *both in map(str.split, lines)}
    codes, tokens = (
        _HUB_STOCK.format(app=app["id"], callback=CALLBACK, challenge=CHALLENGE, generation=generation, people=_PEOPLE)
        for generation in (0, 1)
    )
    return _operations(
        "/oauth/token",
        f"{app['clientId']}:{app['clientSecret']}",
        code_of=lambda caller: secrets.get(caller.token, [caller.token] * 2)[0],
        token_of=lambda caller: secrets.get(caller.token, [caller.token] * 2)[1],
        codes=codes,
        tokens=tokens,
    )


def of_better_auth():
    """`seed.sql` registers the client."""
    query = {
        "response_type": "code",
        "client_id": "product",
        "redirect_uri": CALLBACK,
        "scope": " ".join(SCOPES),
        "resource": RESOURCE,
        "nonce": "nonce",
        "code_challenge": CHALLENGE,
        "code_challenge_method": "S256",
    }
    return _operations(
        "/api/auth/oauth2/token",
        "product:secret",
        code_of=lambda caller: caller.token,
        token_of=lambda caller: caller.token,
        codes=_PEER_CODES.format(digest=_DIGEST, query=json.dumps(query), people=_PEOPLE),
        tokens=_PEER_TOKENS.format(digest=_DIGEST, resource=RESOURCE, scopes=json.dumps(SCOPES), people=_PEOPLE),
    )
