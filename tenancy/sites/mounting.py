"""Mounts the bench site under `/t/<slug>/`.

The admin reverses its URLs without arguments, so the slug travels as the script prefix. The tenant is found once,
from the URL and never from the session, so two tabs on two benches cannot cross.
"""

import re
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import Http404, HttpResponseBase, HttpResponsePermanentRedirect
from django.shortcuts import redirect, render
from django.urls import get_script_prefix, set_script_prefix

from tenancy.authz.credentials import session_credential
from tenancy.authz.gate import look_up
from tenancy.authz.requirements import Requirement, SignInRequired
from tenancy.authz.viewing import viewed_access
from tenancy.models import Membership, Status, Tenant
from tenancy.sites.sections import is_hidden

# Only ever a hint for where `/` leads.
LAST_BENCH_COOKIE = "last_bench"
# In the session: the page at which a person was asked for a second factor.
STOPPED_AT = "stopped_at"

# Each is given a request from someone who is not in the bench, and the path within it. It may name a page for them.
outsider_redirects: list[Callable[[Any, str], str | None]] = []

_BENCH_PATH = re.compile(r"/t/([a-z0-9_-]{1,63})(/.*)?", re.DOTALL)


def _ask_to_sign_in(request: Any, refusal: SignInRequired) -> HttpResponseBase:
    if refusal.requirement == Requirement.MFA and request.method == "GET" and "HX-Request" not in request.headers:
        request.session[STOPPED_AT] = request.get_full_path()
    context = {"title": "One more step", "why": refusal.why, "path": refusal.path}
    return render(request, f"signin/{refusal.code}.html", context, status=403)


def _turn_away(request: Any, slug: str) -> HttpResponseBase:
    """Someone who is suspended knows that the bench exists, and should not take it for a broken link."""
    suspended = Membership.objects.filter(user=request.user, status=Status.SUSPENDED)
    if not suspended.filter(tenant__in=Tenant.objects.benches().named(slug)).exists():
        raise Http404
    detail = "Your membership of this bench is suspended. One of its owners or admins can restore it."
    return render(
        request, "error.html", {"title": "You are suspended", "detail": detail, "way_on": "/account/"}, status=404
    )


class BenchMiddleware:
    def __init__(self, get_response: Callable[[Any], HttpResponseBase]) -> None:
        self.get_response = get_response

    def process_exception(self, request: Any, exception: Exception) -> HttpResponseBase | None:
        """For the pages that meet the gate in their view, such as the operator's."""
        if isinstance(exception, SignInRequired) and not request.path.startswith("/api/"):
            return _ask_to_sign_in(request, exception)
        return None

    def __call__(self, request: Any) -> HttpResponseBase:
        match = _BENCH_PATH.fullmatch(request.path_info)
        if match is None:
            return self.get_response(request)
        slug, rest = match.groups()
        if rest is None:
            return HttpResponsePermanentRedirect(f"/t/{slug}/")
        if not request.user.is_authenticated:
            return redirect_to_login(request.get_full_path())
        try:
            request.access = look_up(session_credential(request, request.user), slug)[1]
        except SignInRequired as refusal:
            return _ask_to_sign_in(request, refusal)
        if viewed := request.access and viewed_access(request.access):
            request.viewing, request.access = viewed
        if request.access is None and (pages := [page for find in outsider_redirects if (page := find(request, rest))]):
            return redirect(pages[0])
        if request.access is None or is_hidden(request.access, rest[1:]):
            return _turn_away(request, slug)
        request.path_info, request.urlconf = rest, settings.BENCH_URLCONF
        prefix = get_script_prefix()
        set_script_prefix(f"/t/{slug}/")
        try:
            response = self.get_response(request)
        finally:
            set_script_prefix(prefix)
        if request.COOKIES.get(LAST_BENCH_COOKIE) != request.access.tenant_id:
            secure = settings.SESSION_COOKIE_SECURE
            response.set_cookie(
                LAST_BENCH_COOKIE, request.access.tenant_id, httponly=True, samesite="Lax", secure=secure
            )
        return response
