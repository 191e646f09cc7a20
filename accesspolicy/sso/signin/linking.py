"""The steps between a provider's answer and a session, and from such a session to the person's own."""

import time
from typing import NamedTuple

from allauth.account.adapter import get_adapter
from allauth.account.stages import LoginByCodeStage, LoginStageController
from allauth.account.utils import perform_login
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from accesspolicy.signin.first_link import BY_CODE, count_code
from accesspolicy.sso.models import Connection
from accesspolicy.sso.signin.identities import NeedsOwnProof, Person, account_of, live_connection
from accesspolicy.sso.signin.sessions import confined_person, sign_in
from tenancy.errors import Refusal, found
from tenancy.models import User
from tenancy.text.links import hub_path, with_parameters

WAITING_SECONDS = 20 * 60

_WAITING = "sso_waiting"


class Waiting(NamedTuple):
    """A provider's answer, on which the person at the browser must act first."""

    person: Person
    next_url: str
    # They have pressed a button here. Without that, any site could link or swap an account by sending them a link.
    agreed: bool = False
    # All that is missing is a button's press. Without it, any site could sign a visitor in to an account of its own.
    is_unasked: bool = False


def waiting_in(request: HttpRequest) -> Waiting | None:
    kept = request.session.get(_WAITING)
    waiting = Waiting(Person(*kept[0]), *kept[1:]) if kept else None
    return waiting if waiting and time.time() < waiting.person.at + WAITING_SECONDS else None


def safe_next(request: HttpRequest) -> str:
    url = request.POST.get("next") or request.GET.get("next", "")
    return url if url.startswith("/") and get_adapter().is_safe_url(url) else ""


def failure_page(request: HttpRequest, connection: Connection, refusal: Refusal, next_url: str = "") -> HttpResponse:
    is_active = connection.state == Connection.State.ACTIVE
    context = {
        "title": "The provider is not working" if refusal.status >= 500 else "That sign-in did not work",
        "detail": refusal.detail,
        "again_url": is_active and with_parameters(connection.login_path, next=next_url or None),
        "own_url": with_parameters(hub_path("account_login"), next=next_url or None),
    }
    return render(request, "sso/failed.html", context, status=refusal.status)


def _present(request: HttpRequest) -> User | None:
    return request.user if isinstance(request.user, User) else (confined_person(request) or [None])[0]


def _wait(request: HttpRequest, waiting: Waiting) -> HttpResponse:
    request.session[_WAITING] = waiting
    return redirect("sso_link")


def go_on(
    request: HttpRequest, person: Person, next_url: str, *, proven: User | None = None, is_unasked: bool = False
) -> HttpResponse:
    try:
        user = account_of(person, proven=proven)
    except NeedsOwnProof:
        return _wait(request, Waiting(person, next_url))
    present = _present(request)
    if present not in (None, user):
        return _wait(request, Waiting(person, next_url))
    if is_unasked and present is None:
        return _wait(request, Waiting(person, next_url, is_unasked=True))
    request.session.pop(_WAITING, None)
    return sign_in(request, user, live_connection(person.realm), at=person.at, next_url=next_url)


def _mail_code(request: HttpRequest, user: User, next_url: str) -> HttpResponse:
    """Begins the person's own sign-in. Their second factor, if they have one, follows the code."""
    count_code(request, user)
    return perform_login(request, user, redirect_url=next_url, signal_kwargs={BY_CODE: True})  # type: ignore[no-any-return]


@never_cache
@require_http_methods(["GET", "POST"])
def link(request: HttpRequest) -> HttpResponse:
    waiting = waiting_in(request)
    if waiting is None:
        return redirect("home")
    connection = live_connection(waiting.person.realm)
    try:
        return _link(request, connection, waiting)
    except Refusal as refusal:
        return failure_page(request, connection, refusal, waiting.next_url)


def _link(request: HttpRequest, connection: Connection, waiting: Waiting) -> HttpResponse:
    person, present = waiting.person, _present(request)
    if waiting.is_unasked:
        if request.method == "POST":
            return go_on(request, person, waiting.next_url)
        return render(request, "sso/confirm.html", {"title": "Sign in", "connection": connection, "person": person})
    account = User.objects.filter(email=person.address).first()
    is_own = account is not None and request.user == account
    other = present if present != account else None
    if is_own and (waiting.agreed or request.method == "POST"):
        return go_on(request, person, waiting.next_url, proven=account)
    if request.method == "GET":
        context = {"connection": connection, "address": person.address, "is_own": is_own, "other": other}
        return render(request, "sso/link.html", {"title": "One more step", **context})
    if other or account is None:
        request.user = other or request.user
        logout(request)
        return go_on(request, person, waiting.next_url)
    request.session[_WAITING] = waiting._replace(agreed=True)
    if "code" in request.POST:
        return _mail_code(request, account, request.path)
    return redirect(with_parameters(hub_path("account_login"), next=request.path, email=account.email))


@never_cache
@require_POST
def own_sign_in(request: HttpRequest) -> HttpResponse:
    """Mails a code to someone whom only a provider has signed in, and who may have no password."""
    return _mail_code(request, found(confined_person(request))[0], safe_next(request))


@require_POST
def give_up_code(request: HttpRequest) -> HttpResponse:
    stage = LoginStageController.enter(request, LoginByCodeStage.key)
    next_url = stage and stage.login.redirect_url
    if stage:
        stage.abort()
    return redirect(with_parameters(hub_path("account_login"), next=next_url or None))
