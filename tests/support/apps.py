"""A product that signs people in with Authlib's client, whose calls go to the hub in this process."""

from urllib.parse import parse_qsl, urlsplit

import httpx
from authlib.common.security import generate_token
from authlib.integrations.httpx_client import OAuth2Client
from django.conf import settings
from django.test import Client
from joserfc import jwt
from joserfc.jwk import KeySet

from accesspolicy.oidc.registration import create_app
from tenancy.authz.actors import COMMAND_LINE
from tests.support.api import Api

CALLBACK = "https://product.test/callback"
SIGNED_OUT = "https://product.test/bye"
HOME = "https://product.test/"


def _to_hub(request):
    headers = {name: value for name, value in request.headers.items() if name == "authorization"}
    content_type = request.headers.get("content-type", "")
    answer = Client().generic(
        request.method, request.url.raw_path.decode(), request.read(), content_type, headers=headers
    )
    return httpx.Response(answer.status_code, content=answer.content, headers=dict(answer.items()))


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def walk(browser, response):
    """Follows redirects within the hub. Returns the page that they end on, or the redirect that leaves it."""
    while response.status_code in (302, 303) and response["Location"].startswith("/"):
        response = browser.get(response["Location"])
    return response


class Product:
    def __init__(self, name="Product", auth_method=None, **options):
        options = {"redirect_uris": [CALLBACK], "post_logout_redirect_uris": [SIGNED_OUT], **options}
        self.app, self.secret = create_app(COMMAND_LINE, name=name, **options)
        self.metadata = Client().get("/.well-known/openid-configuration").json()
        self.client = OAuth2Client(
            self.app.id,
            self.secret,
            token_endpoint_auth_method=auth_method,
            scope="openid email profile",
            redirect_uri=CALLBACK,
            code_challenge_method="S256",
            transport=httpx.MockTransport(_to_hub),
        )

    def start(self, **parameters):
        """The path at which the browser is sent to the hub."""
        self.verifier = generate_token(48)
        url, self.state = self.client.create_authorization_url(
            self.metadata["authorization_endpoint"], code_verifier=self.verifier, **parameters
        )
        return url.removeprefix(settings.HUB.base_url)

    def visit(self, browser, **parameters):
        return walk(browser, browser.get(self.start(**parameters)))

    def answer(self, browser, **parameters):
        """What comes back to the callback."""
        response = self.visit(browser, **parameters)
        assert response.get("Location", "").startswith(f"{CALLBACK}?"), response
        return query_of(response["Location"])

    def finish(self, response):
        assert response.get("Location", "").startswith(f"{CALLBACK}?"), response
        return self.client.fetch_token(
            self.metadata["token_endpoint"],
            authorization_response=response["Location"],
            state=self.state,
            code_verifier=self.verifier,
        )

    def sign_in(self, person, **parameters):
        return self.finish(self.visit(person.browser, **parameters))

    def refresh(self, tokens):
        return self.client.refresh_token(self.metadata["token_endpoint"], tokens["refresh_token"])

    def post(self, path, **form):
        """A call that no library would make."""
        return Client().post(path, {"client_id": self.app.id, "client_secret": self.secret or "", **form})

    def claims(self, tokens, kind="id_token"):
        keys = KeySet.import_key_set(Client().get("/oauth/jwks").json())
        claims = jwt.decode(tokens[kind], keys, algorithms=["RS256"]).claims
        jwt.JWTClaimsRegistry(
            iss={"essential": True, "value": self.metadata["issuer"]},
            aud={"essential": True, "value": self.app.id},
            exp={"essential": True},
        ).validate(claims)
        return claims


def api_with(tokens):
    return Api(tokens["access_token"])
