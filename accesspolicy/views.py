"""The pages by which people come in: an invite link, a bench's join page and the setup link."""

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accesspolicy.joining import invites
from accesspolicy.joining.admission import join, joinable_bench, require_not_removed
from accesspolicy.joining.landing import end_of
from accesspolicy.joining.policy import verdict_on
from accesspolicy.signin import destinations
from accesspolicy.signin.signup import Arrival, form_is_open, is_setup_token, provision
from accesspolicy.signin.visitors import remember
from tenancy.authz.actors import acting_as
from tenancy.errors import NotFound, Refusal, found
from tenancy.models import Tenant, User

page_methods = require_http_methods(["GET", "HEAD", "POST"])


def _refusal_page(request: HttpRequest, title: str, refusal: Refusal) -> HttpResponse:
    return render(request, "error.html", {"title": title, "detail": refusal.detail}, status=refusal.status)


@never_cache
@page_methods
def invite(request: HttpRequest, token: str) -> HttpResponse:
    """Only a signed-in POST accepts, because mail scanners open links."""
    invite, user = found(invites.invite_by_token(token)), request.user
    try:
        if isinstance(user, User) and request.method == "POST":
            invites.accept_invite(acting_as(user), invite)
            return redirect(destinations.take_url(request, user) or end_of(invite))
        if isinstance(user, User) and invites.has_accepted(user, invite):
            require_not_removed(user, invite.tenant_id)
            return redirect(end_of(invite))
        invites.require_pending(invite)
        if isinstance(user, User):
            invites.require_address_fits(invite, user.email)
            invites.require_not_removed_from_owner(user, invite)
    except Refusal as refusal:
        return _refusal_page(request, "This invite does not work", refusal)
    if not user.is_authenticated:
        remember(request, Arrival(invite))
    return render(request, "invites/page.html", {"invite": invite, "may_sign_up": form_is_open(Arrival(invite))})


@never_cache
@page_methods
@login_required
def join_bench(request: HttpRequest, slug: str) -> HttpResponse:
    user = found(request.user if isinstance(request.user, User) else None)
    bench = joinable_bench(user, slug)
    try:
        if request.method == "POST" or bench.memberships.active().filter(user=user).exists():
            return redirect(join(acting_as(user), slug).tenant)
        verdict_on(user, bench).require()
        require_not_removed(user, bench.id)
    except Refusal as refusal:
        return _refusal_page(request, "You cannot join this bench", refusal)
    return render(request, "invites/join.html", {"bench": bench})


@never_cache
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not is_setup_token(token):
        raise NotFound
    if Tenant.objects.root() is not None:
        return redirect("home")
    if isinstance(request.user, User):
        provision(request.user, Arrival(setup_link=True))
        return redirect("home")
    remember(request, Arrival(setup_link=True))
    return redirect("account_signup")
