"""The `Idempotency-Key` header, which makes a creating request safe to send again."""

import re
from collections.abc import Callable
from typing import Any

from django.http import HttpResponseBase, QueryDict
from rest_framework.request import Request

from tenancy.authz.credentials import CredentialKind
from tenancy.errors import Conflict, Forbidden, Invalid
from tenancy.idempotency import claim, fingerprint, holding
from tenancy.models.membership import outranks

HEADER = "Idempotency-Key"
KEY_PATTERN = "^[!-~]{1,255}$"


def once(view: Any, request: Request, act: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Call it past the gate. A refusal is not kept, so its key can be used again."""
    given = request.META.get("HTTP_IDEMPOTENCY_KEY")
    if given is None or not hasattr(view, "actor"):
        return act()
    if not re.fullmatch(KEY_PATTERN, given):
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
            keep(response, actor.user_id, asked=asked, operator=actor.operator, role=role)
        return response


def _asked(request: Request) -> str:
    body = request.data if request.stream else {}
    return fingerprint(
        request.path, dict(request.query_params.lists()), dict(body.lists()) if isinstance(body, QueryDict) else body
    )
