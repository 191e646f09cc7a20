"""An authorization request, as an app sends it through the browser."""

import re
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.http import HttpResponse, HttpResponseRedirect, QueryDict
from django.utils import timezone

from accesspolicy.oidc.models import App
from accesspolicy.oidc.protocol.errors import OAuthError, parameters_in
from tenancy.errors import Invalid
from tenancy.text.links import hub_path, with_parameters

PROMPTS = ["none", "login", "select_account", "create", "consent"]


def app_named(client_id: str) -> App:
    app = App.objects.filter(id=client_id).first()
    if app is None:
        raise Invalid("unknown_app", "The link that brought you here names no app of ours: check its client_id.")
    return app


@dataclass
class AuthorizationRequest:
    app: App
    redirect_uri: str
    query: QueryDict

    @classmethod
    def addressed(cls, query: QueryDict) -> "AuthorizationRequest":
        """Finds where answers may go. Until that is known, a refusal is a page and never a redirect."""
        app, redirect_uri = app_named(query.get("client_id", "")), query.get("redirect_uri", "")
        if redirect_uri not in app.redirect_uris.split():
            raise Invalid(
                "unknown_redirect",
                f"The link that brought you here has a redirect_uri that is not registered for {app}. "
                "Its operator can add it under Apps, exactly as the app sends it.",
            )
        return cls(app, redirect_uri, query)

    def get(self, name: str) -> str:
        return self.query.get(name, "")

    @property
    def prompts(self) -> set[str]:
        return set(self.get("prompt").split())

    def validate(self) -> None:
        given = parameters_in(self.query)
        for name in given.keys() & {"request", "request_uri"}:
            raise OAuthError(f"{name}_not_supported", "Send the parameters in the query.")
        if given.get("response_type") != "code":
            error = "unsupported_response_type" if "response_type" in given else "invalid_request"
            raise OAuthError(error, "response_type must be code.")
        if given.get("response_mode", "query") != "query":
            raise OAuthError("invalid_request", "response_mode must be query.")
        is_digest = re.fullmatch(r"[A-Za-z0-9_-]{43}", self.get("code_challenge"))
        if not is_digest or given.get("code_challenge_method") != "S256":
            raise OAuthError("invalid_request", "Turn on PKCE: send a code_challenge, with code_challenge_method=S256.")
        if not self.prompts <= set(PROMPTS) or {"none"} < self.prompts:
            raise OAuthError("invalid_request", "prompt is none alone, or any of login, select_account and create.")
        if not re.fullmatch(r"[0-9]{0,12}", self.get("max_age")):
            raise OAuthError("invalid_request", "max_age is a number of seconds.")

    def wants_fresher_than(self, signed_in_at: datetime) -> bool:
        too_old = self.get("max_age") and (timezone.now() - signed_in_at).total_seconds() > int(self.get("max_age"))
        return bool(too_old) or "login" in self.prompts

    def continued(self, route: str = "oidc_authorize", *, tenant: str | None = None) -> str:
        """The path that carries on once the person has signed in and, given a `tenant`, chosen it."""
        parameters = {name: self.get(name) for name in self.query if name not in ("prompt", "max_age", "q")}
        if tenant:
            parameters["tenant"] = tenant
        elif "select_account" in self.prompts:
            parameters["prompt"] = "select_account"
        return with_parameters(hub_path(route), **parameters)

    def answer(self, **parameters: str) -> HttpResponse:
        state, issuer = self.get("state") or None, settings.HUB.base_url
        return HttpResponseRedirect(with_parameters(self.redirect_uri, **parameters, state=state, iss=issuer))

    def refuse(self, error: OAuthError) -> HttpResponse:
        return self.answer(error=error.error, error_description=error.description)
