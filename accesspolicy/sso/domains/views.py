from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from accesspolicy.sso.domains.joining import ask_to_join
from accesspolicy.sso.models import JoinRequest
from accesspolicy.sso.signin.linking import safe_next
from tenancy.authz.credentials import session_credential
from tenancy.authz.gate import identify
from tenancy.errors import NotFound, Refusal


@login_required
@require_POST
def ask(request: HttpRequest, tenant: str) -> HttpResponse:
    back = safe_next(request)
    try:
        asked = ask_to_join(identify(session_credential(request, request.user)), tenant)
    except NotFound:
        raise
    except Refusal as refusal:
        messages.error(request, refusal.detail)
        return redirect(back or "account:index")
    if asked.state == JoinRequest.State.APPROVED:
        return redirect(back or asked.tenant)
    messages.success(request, f"You have asked to join {asked.tenant}. You will get a mail once you are let in.")
    return redirect(back or "account:index")
