"""The authorization endpoint, which leads a browser through sign-in and the choice of a bench, and back to the app."""

from datetime import datetime

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST

from accesspolicy.actions.creation import create_bench, may_create_bench
from accesspolicy.oidc.protocol.choosing import no_access, own_benches, settled_bench
from accesspolicy.oidc.protocol.errors import OAuthError
from accesspolicy.oidc.protocol.grants import issue_code
from accesspolicy.oidc.protocol.requests import AuthorizationRequest
from accesspolicy.oidc.protocol.signing import ID_TOKEN, verified_claims
from accesspolicy.signin import destinations
from accesspolicy.signin.visitors import signed_in_at
from accesspolicy.sso.domains.joining import offer_to
from tenancy import directory
from tenancy.authz.actors import Actor
from tenancy.authz.credentials import session_credential
from tenancy.authz.gate import access_to, identify
from tenancy.authz.requirements import SignInRequired
from tenancy.errors import Refusal
from tenancy.text.cleaning import MAX_NAME_LENGTH
from tenancy.text.links import hub_path, with_parameters

CHOOSER_LENGTH = 20


class NewBenchForm(forms.Form):
    name = forms.CharField(
        label="Organization name", max_length=MAX_NAME_LENGTH, widget=forms.TextInput({"autocomplete": "organization"})
    )


def as_get(request: HttpRequest) -> HttpResponse:
    """Answers a form that an app posted, since a browser sends the session's cookie across sites only with a GET."""
    return HttpResponseRedirect(f"{request.path}?{request.POST.urlencode()}", status=303)


@csrf_exempt
@never_cache
@require_http_methods(["GET", "POST"])
def authorize(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return as_get(request)
    asked = AuthorizationRequest.addressed(request.GET)
    try:
        asked.validate()
        return _next_step(request, asked)
    except OAuthError as error:
        return asked.refuse(error)


def _next_step(request: HttpRequest, asked: AuthorizationRequest) -> HttpResponse:
    if not request.user.is_authenticated:
        _require_pages_allowed(asked, "login_required", "Nobody is signed in.")
        _come_back_later(request, asked)
        page = "account_signup" if "create" in asked.prompts else "account_login"
        return redirect(with_parameters(hub_path(page), next=asked.continued(), email=asked.get("login_hint") or None))
    actor = identify(session_credential(request, request.user))
    _require_hinted_person(asked, actor)
    # A session with no record of its sign-in may be as old as the account. `last_login` could be another browser's.
    at = signed_in_at(request, actor) or actor.person().created_at
    if asked.wants_fresher_than(at):
        _require_pages_allowed(asked, "login_required", "The person signed in longer ago than max_age.")
        if reach := actor.credential.reach:
            return redirect(with_parameters(hub_path("sso_start", reach), next=asked.continued(), afresh="1"))
        return redirect(with_parameters(hub_path("account_reauthenticate"), next=asked.continued()))
    if bench := settled_bench(asked, actor):
        return _sign_in(request, asked, actor, bench, at)
    return _chooser(request, asked, actor, NewBenchForm())


def _require_pages_allowed(asked: AuthorizationRequest, error: str, description: str) -> None:
    if "none" in asked.prompts:
        raise OAuthError(error, description)


def _require_hinted_person(asked: AuthorizationRequest, actor: Actor) -> None:
    if hint := asked.get("id_token_hint"):
        claims = verified_claims(hint, ID_TOKEN, even_if_expired=True)
        if claims and claims["sub"] != actor.id:
            raise OAuthError("login_required", "Someone else is signed in.")


def _come_back_later(request: HttpRequest, asked: AuthorizationRequest) -> None:
    # Another browser lacks the app's cookie for `state`, so there the app has to start afresh from its home.
    home = asked.app.home_url and with_parameters(asked.app.home_url, tenant=asked.get("tenant") or None)
    destinations.head_for(request, asked.app.name, asked.continued(), elsewhere=home or asked.continued())


def _sign_in(request: HttpRequest, asked: AuthorizationRequest, actor: Actor, bench: str, at: datetime) -> HttpResponse:
    # Asked first, so that an operator who lacks a second factor is answered as anyone else who is no member.
    if not own_benches(actor).named(bench).exists():
        raise no_access()
    try:
        access = access_to(actor, bench)
    except SignInRequired as refusal:
        _require_pages_allowed(asked, "interaction_required", f"The person must act first: {refusal.code}.")
        _come_back_later(request, asked)
        raise
    if access is None or access.principal_id is None:
        raise no_access()
    destinations.forget(request)
    bound_to = {name: asked.get(name) for name in ("redirect_uri", "code_challenge", "nonce")}
    code = issue_code(asked.app, access, session_key=request.session.session_key or "", at=at, **bound_to)
    return asked.answer(code=code)


def _chooser(request: HttpRequest, asked: AuthorizationRequest, actor: Actor, form: NewBenchForm) -> HttpResponse:
    _come_back_later(request, asked)
    benches, search = own_benches(actor), asked.get("q").strip()
    listed = list(directory.matching(benches.exclude(parent=None), search).order_by("name", "id")[: CHOOSER_LENGTH + 1])
    root = benches.filter(parent=None).first()
    context = {
        "app": asked.app,
        "choices": [(bench, asked.continued(tenant=bench.id)) for bench in listed[:CHOOSER_LENGTH]],
        "search": search,
        "searchable": bool(search) or len(listed) > CHOOSER_LENGTH,
        "kept_parameters": [(name, asked.get(name)) for name in asked.query if name not in ("q", "max_age")],
        "offer": offer_to(actor),
        "here": asked.continued(),
        "root_url": root and asked.continued(tenant=root.id),
        "form": form if may_create_bench(actor) else None,
        "form_url": asked.continued("oidc_new_organization"),
        "cancel_url": asked.refuse(OAuthError("access_denied", "The person chose no organization."))["Location"],
    }
    return render(request, "oidc/chooser.html", context)


@never_cache
@require_POST
def new_organization(request: HttpRequest) -> HttpResponse:
    asked = AuthorizationRequest.addressed(request.GET)
    if not request.user.is_authenticated:
        return redirect(asked.continued())
    actor, form = identify(session_credential(request, request.user)), NewBenchForm(request.POST)
    actor.require_unconfined()
    if form.is_valid():
        name = form.cleaned_data["name"]
        try:
            # A second click, or a second tab, goes on in the one that the first made.
            made = own_benches(actor).filter(landed_by_id=actor.id, name=name).first()
            return redirect(asked.continued(tenant=(made or create_bench(actor, name=name)).id))
        except Refusal as refusal:
            form.add_error("name", refusal.detail)
    return _chooser(request, asked, actor, form)
