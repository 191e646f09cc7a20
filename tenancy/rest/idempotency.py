"""The `Idempotency-Key` header, which makes a creating request safe to send again."""

import re
from collections.abc import Callable
from typing import Any

from django.http import HttpResponseBase, QueryDict
from rest_framework.request import Request
from rest_framework.response import Response

from tenancy.authz.credentials import CredentialKind
from tenancy.errors import Conflict, Forbidden, Invalid
from tenancy.idempotency import claim, fingerprint, holding
from tenancy.models.membership import outranks

HEADER = "Idempotency-Key"
_KEY_PATTERN = "^[!-~]{1,255}$"
PARAMETER_SCHEMA = {"type": "string", "pattern": _KEY_PATTERN}
PARAMETER_DESCRIPTION = (
    "Makes the request safe to send again: for an hour, a repeat with the same credential gets the first answer. "
    "With another request, the key is 409 `key_reused`."
)


def once(view: Any, request: Request, act: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Call it past the gate. A refusal is not kept, so its key can be used again."""
    given = request.META.get("HTTP_IDEMPOTENCY_KEY")
    # A dry run makes nothing, and its answer must follow the present state.
    if given is None or not hasattr(view, "actor") or request.query_params.get("dryRun") == "true":
        return act()
    if not re.fullmatch(_KEY_PATTERN, given):
        raise Invalid("invalid", f"{HEADER} is 1 to 255 ASCII characters with no spaces, such as a UUID.", field=HEADER)
    actor, credential = view.actor, view.actor.credential
    session = request._request.session.session_key if credential.kind == CredentialKind.SESSION else None
    key = fingerprint("api", credential.kind, credential.key, session, given)
    asked, role = _asked(request), view.access.role if hasattr(view, "access") else None
    if kept := claim(key):
        if kept.facts["asked"] != asked:
            detail = f"This {HEADER} was sent with another request. Give each request a key of its own."
            raise Conflict("key_reused", detail, field=HEADER)
        if (kept.facts["operator"] and not actor.operator) or (role and outranks(kept.facts["role"], role)):
            raise Forbidden("forbidden", "This was done already, by a role that you no longer hold.")
        kept.response["Idempotent-Replayed"] = "true"
        return kept.response
    with holding(key) as keep:
        response = act()
        if response.status_code < 400:
            keep(_rendered(view, request, response), actor.user_id, asked=asked, operator=actor.operator, role=role)
        return response


def _rendered(view: Any, request: Request, response: HttpResponseBase) -> HttpResponseBase:
    """A view set's response has no body until DRF has chosen its renderer."""
    return view.finalize_response(request, response).render() if isinstance(response, Response) else response


def _asked(request: Request) -> str:
    body = request.data if request.stream else {}
    return fingerprint(
        request.path, dict(request.query_params.lists()), dict(body.lists()) if isinstance(body, QueryDict) else body
    )
