"""The first middleware: answers health probes, and turns away requests that nothing further in should see."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponseBase

from tenancy.errors import Invalid, Refusal, TooLarge
from tenancy.rest.inputs import require_known_parameters
from tenancy.text.json import loads
from workbench.http import health
from workbench.http.error_pages import refusal_response
from workbench.operations import metrics

FORWARDING_HEADERS = frozenset(
    {"HTTP_FORWARDED", "HTTP_X_FORWARDED_FOR", "HTTP_X_FORWARDED_HOST", "HTTP_X_FORWARDED_PROTO", "HTTP_X_REAL_IP"}
)
# Probes and scrapes come by address rather than by name, so they are answered ahead of the check on the host.
_PROBES = {"/metrics": metrics.view, "/healthz": health.alive, "/readyz": health.ready}


def refuse_null_characters(request: HttpRequest) -> None:
    if "\x00" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
        raise Invalid("invalid_text", "A URL cannot contain the character U+0000.")
    if "\\" in request.META.get("HTTP_COOKIE", "") and "\x00" in "".join(request.COOKIES.values()):
        raise Invalid("invalid_text", "A cookie cannot contain the character U+0000.")


class EdgeMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.local = settings.HUB.local

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        try:
            self.screen(request)
        except Refusal as refusal:
            return refusal_response(request, refusal)
        return _PROBES.get(request.path, self.get_response)(request)

    def screen(self, request: HttpRequest) -> None:
        # A local hub lets its first visitor own it, which is safe only while nobody else can reach it.
        if self.local and not FORWARDING_HEADERS.isdisjoint(request.META):
            raise Invalid(
                "forwarded_request", "This hub is behind a proxy. Set WORKBENCH_BASE_URL to its public address."
            )
        refuse_null_characters(request)
        # Libraries serve these. The hub's own views know their parameters.
        if request.path.startswith("/api/auth/") or request.path in ("/api/schema", "/api/docs"):
            known = ["passwordless"] if request.path.endswith("/webauthn") else []
            # The API reference fetches its script from its own address.
            require_known_parameters(request, ["script"] if request.path == "/api/docs" else known)
        if request.path.startswith("/api/auth/") and not request.path.endswith("/provider/redirect"):
            # allauth reads JSON whatever the content type says. Only the redirect to a provider is a form.
            try:
                loads(request.body or b"{}")
            except RequestDataTooBig:
                raise TooLarge("too_large", "A JSON body is at most 1 MiB.") from None
