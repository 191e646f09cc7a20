"""A person who signs in to an app over real HTTP, in steps between which a test can break things."""

import secrets
from urllib.parse import urlsplit

import httpx
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import KeySet

CALLBACK = "https://product.test/callback"
SIGN_IN = ("/oauth/", "/sso/", "/accounts/")


def connect_provider(partner, issuer):
    """Gives Acme the domain example.com and a provider, through a partner's client."""
    path = "/api/tenants/acme"
    connection = {"protocol": "oidc", "name": "Okta", "issuer": issuer, "clientId": "hub", "clientSecret": "s3cret"}
    for name, body, change in [
        ("domains", {"domain": "example.com"}, {"verified": True}),
        ("sso-connections", connection, {"state": "active"}),
    ]:
        made = partner.post(f"{path}/{name}", json=body).raise_for_status().json()
        partner.patch(f"{path}/{name}/{made['id']}", json=change).raise_for_status()


def register_app(partner):
    """Returns what the app presents at the token endpoint."""
    app = partner.post("/api/apps", json={"name": "Ledger", "redirectUris": [CALLBACK]}).raise_for_status().json()
    return {"client_id": app["clientId"], "client_secret": app["clientSecret"]}


class AppVisitor:
    """`browser` is a client of the hub that has no token."""

    def __init__(self, browser, app):
        self.browser, self.app, self.verifier = browser, app, secrets.token_urlsafe(48)

    def go(self, url):
        """Follows redirects through the hub's sign-in pages, and returns the address that leaves them."""
        while (parts := urlsplit(url)).path.startswith(SIGN_IN):
            answer = self.browser.get(f"{parts.path}?{parts.query}")
            assert answer.is_redirect, (url, answer.status_code, answer.text)
            url = answer.headers["Location"]
        return url

    @property
    def request(self):
        challenge = {"code_challenge": create_s256_code_challenge(self.verifier), "code_challenge_method": "S256"}
        asked = {"response_type": "code", "scope": "openid email", "redirect_uri": CALLBACK, "tenant": "acme"}
        return str(httpx.URL("/oauth/authorize", params=asked | challenge | {"client_id": self.app["client_id"]}))

    def leave_for_provider(self, email):
        """Returns the address at which the provider sends the browser back."""
        url = httpx.URL(self.browser.get("/sso/acme/", params={"next": self.request}).headers["Location"])
        with httpx.Client() as provider:
            provider.put(url.join(f"/users/{email}"), json={"email": email}).raise_for_status()
            return provider.post(url, data={"sub": email}).headers["Location"]

    def exchange(self, callback):
        code = httpx.URL(callback).params["code"]
        return self._ask(grant_type="authorization_code", code=code, redirect_uri=CALLBACK, code_verifier=self.verifier)

    def refresh(self):
        return self._ask(grant_type="refresh_token", refresh_token=self.tokens["refresh_token"])

    def _ask(self, **form):
        """Returns the claims of the new ID token, verified by the keys that the hub publishes."""
        self.tokens = self.browser.post("/oauth/token", data=self.app | form).raise_for_status().json()
        keys = KeySet.import_key_set(self.browser.get("/oauth/jwks").json())
        return jwt.decode(self.tokens["id_token"], keys, algorithms=["RS256"]).claims
