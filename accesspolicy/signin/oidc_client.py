"""allauth's OpenID Connect client, extended to providers with no userinfo or with an issuer for each tenant."""

import hashlib
from typing import Any

import jwt
from allauth.account.models import EmailAddress
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.internal import jwtkit
from allauth.socialaccount.models import SocialApp, SocialLogin, SocialToken
from allauth.socialaccount.providers.oauth2.client import OAuth2Error
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.http import Http404, HttpRequest, HttpResponse

from accesspolicy.signin.claims import Claims, Profile, read_profile

# In the issuer that Entra publishes at /common and /organizations. Each token names its tenant as `tid`.
_ANY_TENANT = "{tenantid}"


def _nonce(verifier: str) -> str:
    """Derived from the secret that allauth keeps for each sign-in, so that there is no second one to keep."""
    return hashlib.sha256(f"nonce {verifier}".encode()).hexdigest()


class Client(OpenIDConnectOAuth2Adapter):
    def get_access_token_data(
        self, request: HttpRequest, app: SocialApp, client: Any, pkce_code_verifier: str | None = None
    ) -> Any:
        self.nonce = _nonce(pkce_code_verifier or "")
        return super().get_access_token_data(request, app, client, pkce_code_verifier)

    def _signing_key(self, id_token: str) -> jwt.PyJWK:
        with get_adapter().get_requests_session() as session:
            response = session.get(self.openid_config["jwks_uri"])
        response.raise_for_status()
        keys, key_id = jwt.PyJWKSet.from_dict(response.json()).keys, jwt.get_unverified_header(id_token).get("kid")
        # A provider with one key need not name it.
        named = [key for key in keys if key_id in (None, key.key_id)]
        if len(named) != 1:
            raise OAuth2Error("The ID token names none of the provider's keys")
        return named[0]

    def read_id_token(self, app: SocialApp, id_token: str) -> Claims:
        issuer = self.openid_config["issuer"]
        # TLS vouches for a token that we fetched, unless a stranger's tenant may have signed claims of its own.
        must_verify = not self.did_fetch_access_token or _ANY_TENANT in issuer
        try:
            tenant = jwt.decode(id_token, options={"verify_signature": False}).get("tid")
            key = self._signing_key(id_token) if must_verify else None
            claims: Claims = jwt.decode(
                id_token,
                key or "",
                algorithms=[key.algorithm_name] if key else None,
                options={"verify_signature": must_verify, "verify_iss": True, "verify_aud": True, "verify_exp": True},
                issuer=issuer.replace(_ANY_TENANT, tenant) if isinstance(tenant, str) else issuer,
                audience=app.client_id,
            )
        except jwt.PyJWTError as error:
            raise OAuth2Error(f"The ID token is not valid: {error}") from error
        jwtkit.verify_jti(claims)
        return claims

    def complete_login(self, request: HttpRequest, app: SocialApp, token: SocialToken, **kwargs: Any) -> SocialLogin:
        data = {}
        if id_token := kwargs["response"].get("id_token"):
            data["id_token"] = self.read_id_token(app, id_token)
            if data["id_token"].get("nonce") != self.nonce:
                raise OAuth2Error("The ID token belongs to another sign-in: its nonce differs")
        if self.openid_config.get("userinfo_endpoint"):
            data["userinfo"] = self._fetch_user_info(token.token)
        return self.login_from(data, id_token)

    def login_from(self, data: dict[str, Claims], id_token: str | None) -> SocialLogin:
        subjects = {str(claims.get("sub", "")) for claims in data.values()}
        if len(subjects) != 1 or "" in subjects:
            raise OAuth2Error("The ID token and the userinfo must name one subject")
        login = self.get_provider().sociallogin_from_response(self.request, data)
        if id_token:
            login.state["id_token"] = id_token
        return login


class Provider(OpenIDConnectProvider):
    # Where allauth looks for this provider's URLs.
    package = OpenIDConnectProvider.get_package()
    oauth2_adapter_class = Client

    def get_pkce_params(self) -> dict[str, str]:
        parameters: dict[str, str] = super().get_pkce_params()
        return parameters | {"nonce": _nonce(parameters["code_verifier"])}

    def _profile(self, data: dict[str, Claims]) -> Profile:
        return read_profile(self.app.provider_id, data.get("id_token", {}), data.get("userinfo", {}))

    def extract_common_fields(self, data: dict[str, Claims]) -> dict[str, Any]:
        return {"name": self._profile(data).name}

    def extract_email_addresses(self, data: dict[str, Claims]) -> list[EmailAddress]:
        profile = self._profile(data)
        return [EmailAddress(email=profile.address, verified=profile.verified, primary=True)] if profile.address else []

    def verify_token(self, request: HttpRequest, token: dict[str, Any]) -> SocialLogin:
        """For an app that got the ID token by itself."""
        client, id_token = self.get_oauth2_adapter(request), token.get("id_token") or ""
        try:
            return client.login_from({"id_token": client.read_id_token(self.app, id_token)}, id_token)
        except (OAuth2Error, OSError) as error:
            raise get_adapter().validation_error("invalid_token") from error


def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    """allauth's own view takes no other client."""
    client = Client(request, provider_id)
    try:
        client.get_provider()
    except SocialApp.DoesNotExist:
        raise Http404 from None
    response: HttpResponse = OAuth2CallbackView.adapter_view(client)(request)
    return response
