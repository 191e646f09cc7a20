"""Sign-out that an app starts."""

from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from accesspolicy.oidc.protocol import grants
from accesspolicy.oidc.protocol.authorize import as_get
from accesspolicy.oidc.protocol.requests import app_named
from accesspolicy.oidc.protocol.signing import ID_TOKEN, verified_claims
from tenancy.errors import Invalid
from tenancy.text.links import hub_path, with_parameters


def _way_back(request: HttpRequest, client_id: str) -> str:
    app, wanted = app_named(client_id) if client_id else None, request.GET.get("post_logout_redirect_uri")
    if not wanted:
        return app.home_url if app and app.home_url else "/"
    if app is None or wanted not in app.post_logout_redirect_uris.split():
        raise Invalid(
            "unknown_redirect",
            "The link that brought you here has a post_logout_redirect_uri that is not registered, or does not say "
            "for which app: it needs a client_id or an id_token_hint.",
        )
    return with_parameters(wanted, state=request.GET.get("state") or None)


@csrf_exempt
@never_cache
@require_http_methods(["GET", "POST"])
def end_session(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return as_get(request)
    hint = verified_claims(request.GET.get("id_token_hint", ""), ID_TOKEN, even_if_expired=True) or {}
    client_id = request.GET.get("client_id") or hint.get("aud", "")
    if hint and hint["aud"] != client_id:
        raise Invalid("wrong_app", "The link that brought you here has an id_token_hint of another app.")
    way_back = _way_back(request, client_id)
    if hint:
        grants.end(hint["sid"])
    if request.user.is_authenticated:
        if hint.get("sub") != request.user.pk:
            # Any site could have sent them here, so they are asked first.
            return redirect(with_parameters(hub_path("account_logout"), next=request.get_full_path()))
        logout(request)
    return redirect(way_back)
