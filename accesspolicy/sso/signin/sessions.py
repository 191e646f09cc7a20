"""Keeps a provider's word in the session, and says which pages may see the person for whom it vouches."""

import re
from collections.abc import Callable
from typing import Any

from allauth.account.stages import LoginStage
from allauth.account.utils import perform_login
from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.views import redirect_to_login
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect
from django.utils import timezone

from accesspolicy.signin import destinations
from accesspolicy.sso.models import Connection, ProviderSession
from tenancy import audit
from tenancy.authz.actors import acting_as
from tenancy.authz.credentials import PROVIDER_SIGN_IN, ProviderSignIn, provider_sign_in
from tenancy.db import tree
from tenancy.models import Tenant, User

# The person's own sign-in gives the session a new key. Signing out must also end what came of the first.
FIRST_SESSION_KEY = "first_session_key"

_PENDING = "provider_sign_in"
# The pages that ask the gate about all that they show, and those that sign out. Any other sees a stranger.
_OPEN_PAGES = re.compile(
    r"/(t/(?P<bench>[a-z0-9_-]+)(/.*)?|w/.+|oauth/(authorize|logout)|accounts/logout/|)", re.DOTALL
)
_HEADLESS_SIGN_OUT = ("DELETE", "/api/auth/browser/v1/auth/session")


def sign_in(request: HttpRequest, user: User, connection: Connection, *, at: int, next_url: str) -> HttpResponse:
    """The browser is signed in as nobody else. An account's second factor is asked for first."""
    vouched = ProviderSignIn(user.id, connection.tenant_id, connection.realm, at, passed_own_factor=False)
    if request.user == user or not is_mfa_enabled(user):
        return _open(request, user, vouched, next_url)
    pending = {_PENDING: list(vouched._replace(passed_own_factor=True))}
    return perform_login(request, user, "none", redirect_url=next_url, signal_kwargs=pending)  # type: ignore[no-any-return]


class ProviderSignInStage(LoginStage):
    """The last of allauth's stages. It ends the flow before Django would sign the person in to their whole account."""

    key = "provider_sign_in"

    def handle(self) -> tuple[HttpResponse | None, bool]:
        if pending := (self.login.signal_kwargs or {}).get(_PENDING):
            return _open(self.request, self.login.user, ProviderSignIn(*pending), self.login.redirect_url), False
        return None, True


@transaction.atomic
def _open(request: HttpRequest, user: User, vouched: ProviderSignIn, next_url: str | None) -> HttpResponse:
    earlier = provider_sign_in(request)
    if request.user != user and not (earlier and earlier.user_id == user.id):
        request.session.cycle_key()
        rotate_token(request)
        key = request.session[FIRST_SESSION_KEY] = request.session.session_key or ""
        ProviderSession.objects.create(user=user, tenant_id=vouched.bench_id, session_key=key)
    request.session[PROVIDER_SIGN_IN] = list(vouched)
    destination = destinations.take_url(request, user)
    User.objects.filter(id=user.id).update(last_login=timezone.now())
    audit.record(acting_as(user), "sso.signed_in", user, tenant_id=vouched.bench_id)
    return redirect(next_url or destination or Tenant.objects.get(id=vouched.bench_id))


def provider_sessions(user_id: str) -> QuerySet[ProviderSession]:
    live = Session.objects.filter(session_key=OuterRef("session_key"), expire_date__gt=timezone.now())
    return (
        ProviderSession.objects.filter(Exists(live), user_id=user_id).select_related("tenant").order_by("-created_at")
    )


def end_provider_sessions(user_id: str) -> None:
    sessions = ProviderSession.objects.filter(user_id=user_id)
    Session.objects.filter(session_key__in=sessions.values("session_key")).delete()
    sessions.delete()


def confined_person(request: HttpRequest) -> tuple[User, Tenant] | None:
    """Whom only a bench's provider has signed in here, and that bench, while its connection is active."""
    vouched = provider_sign_in(request)
    if vouched is None or SESSION_KEY in request.session:
        return None
    live = Connection.objects.filter(realm=vouched.realm, state=Connection.State.ACTIVE).select_related("tenant")
    connection, user = live.first(), User.objects.filter(id=vouched.user_id, disabled=False).first()
    return (user, connection.tenant) if user and connection else None


def _is_within(reference: str, bench: Tenant) -> bool:
    if reference in (bench.id, bench.slug):
        return True
    named = Tenant.objects.named(reference).first() if reference.isprintable() else None
    return named is not None and bench in tree.chain(named.id)


class ProviderSignInMiddleware:
    """Sets `request.user` on the pages within reach. The others ask for the person's own sign-in."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: Any) -> HttpResponseBase:
        path = request.path_info
        page = _OPEN_PAGES.fullmatch(path)
        is_open = page or (request.method, path) == _HEADLESS_SIGN_OUT
        confined = is_open and settings.SESSION_COOKIE_NAME in request.COOKIES and confined_person(request)
        if not confined:
            return self.get_response(request)
        user, bench = confined
        if path == "/":
            return redirect(bench)
        wanted = request.GET.get("tenant") if path == "/oauth/authorize" else page and page["bench"]
        if not wanted or _is_within(wanted, bench):
            request.user = user
        response = self.get_response(request)
        # Only the gate knows whether a room is within reach, since another bench may have shared it.
        if path.startswith("/w/") and response.status_code == 404:
            return redirect_to_login(path)
        return response
