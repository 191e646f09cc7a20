"""The SCIM endpoint's way in, and the page on which a person confirms a new address."""

from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views import View
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from accesspolicy.scim.errors import MEDIA_TYPE, error_response
from accesspolicy.scim.provisioning import accounts
from accesspolicy.scim.tokens import authenticate, base_url
from tenancy.authz.credentials import session_credential
from tenancy.authz.gate import identify
from tenancy.errors import Unauthenticated
from tenancy.text.json import dumps


class ScimEndpoint(View):
    """Takes its caller from a SCIM token, and never from a cookie."""

    def dispatch(self, request: Any, path: str = "") -> HttpResponse:
        try:
            request.access = authenticate(request.META.get("HTTP_AUTHORIZATION", ""))
            body = request.body
        except Unauthenticated:
            return error_response(401, "Send a working SCIM token as `Authorization: Bearer <token>`.")
        except RequestDataTooBig:
            return error_response(413, "A body is at most 1 MiB.")
        # The libraries take half a second to load, which a hub without SCIM is spared.
        from scim2_server.requests import ScimRequest

        from accesspolicy.scim.protocol.endpoint import answer

        headers = {"Content-Type": request.content_type}
        result = answer(
            request.access, ScimRequest(request.method, base_url(), f"/{path}", request.GET.dict(), headers, body)
        )
        content = b"" if result.body is None else dumps(result.body)
        headers = {**result.headers, "Content-Type": MEDIA_TYPE, "Cache-Control": "no-store"}
        return HttpResponse(content, status=int(result.status), headers=headers)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def new_address(request: HttpRequest, key: str) -> HttpResponse:
    """Only a POST confirms, because mail scanners open links."""
    user, account, is_last_step = accounts.change_asked(key)
    if done := request.method == "POST":
        visitor = identify(session_credential(request, request.user)) if request.user.is_authenticated else None
        accounts.confirm_change(key, request.POST.get("address", ""), visitor)
    context = {"bench": user.tenant.name, "old": account.email, "address": user.address, "done": done}
    return render(request, "scim/new_address.html", context | {"is_last_step": is_last_step})
