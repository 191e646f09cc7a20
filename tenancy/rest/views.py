"""API views whose handlers take validated input and return plain data.

    class Things(TenantView):
        @endpoint(status=201)
        def post(self, thing_id: str, body: NewThing) -> ThingData:
            "The docstring is the summary in the API reference."

`body` and `query` are validated against their annotations; other parameters come from the URL.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial, wraps
from typing import Any, cast, get_type_hints

from django.http import HttpResponse, HttpResponseBase
from pydantic import BaseModel
from rest_framework.request import Request
from rest_framework.views import APIView

from tenancy.authz.access import Access
from tenancy.authz.actors import Actor, ActorKind
from tenancy.errors import Forbidden, found
from tenancy.rest.idempotency import once
from tenancy.rest.inputs import Query, require_known_parameters, validated
from tenancy.text.json import json_response

_API_CALLERS = frozenset({ActorKind.USER, ActorKind.AGENT, ActorKind.PARTNER})


@dataclass(frozen=True)
class Signature:
    body: type[BaseModel] | None
    query: type[Query] | None
    returns: Any
    status: int
    or_found: bool
    media_type: str
    # It takes an `Idempotency-Key`, if its method is POST.
    creates: bool


def endpoint(
    *, status: int = 200, or_found: bool = False, media_type: str = "*/*", creates: bool = False
) -> Callable[[Callable[..., Any]], Callable[..., HttpResponseBase]]:
    """A handler annotated `-> None` answers 204. One that returns a response has it sent as it is.

    For the API reference, `media_type` is that of such a response, and `or_found` says that a repeat answers 200.
    A POST that answers 201 takes an `Idempotency-Key`. `creates` gives that to one with another status.
    """

    def decorate(handler: Callable[..., Any]) -> Callable[..., HttpResponseBase]:
        hints = get_type_hints(handler)
        returns = None if hints["return"] is type(None) else hints["return"]
        success = 204 if not returns and status == 200 else status
        signature = Signature(
            hints.get("body"), hints.get("query"), returns, success, or_found, media_type, creates or status == 201
        )

        def result_of(view: APIView, request: Request, **arguments: Any) -> Any:
            arguments.pop("tenant", None)
            if signature.body:
                arguments["body"] = validated(signature.body, request.data if request.stream else {})
            if signature.query:
                sent = request._request.GET.items() if request.META.get("QUERY_STRING") else ()
                given = {name: value for name, value in sent if value or name in signature.query.exact}
                arguments["query"] = validated(signature.query, given)
            return handler(view, **arguments)

        def response_of(view: APIView, request: Request, **arguments: Any) -> HttpResponseBase:
            result = result_of(view, request, **arguments)
            if isinstance(result, HttpResponseBase):
                return result
            return json_response(result, status) if returns else HttpResponse(status=signature.status)

        @wraps(handler)
        def respond(view: APIView, request: Request, **arguments: Any) -> HttpResponseBase:
            act = partial(response_of, view, request, **arguments)
            return once(view, request, act) if signature.creates and request.method == "POST" else act()

        vars(respond).update(signature=signature, result=result_of)
        return respond

    return decorate


class StrictView(APIView):
    """Refuses a query parameter that its handler does not take."""

    # Those that the view reads from the request by itself.
    query_parameters: Collection[str] = ()

    def declared_parameters(self, handler: Any) -> list[str]:
        query = handler.signature.query if hasattr(handler, "signature") else None
        return query.names() if query else []

    def check_query(self, request: Request) -> None:
        if request.META.get("QUERY_STRING") and (handler := getattr(self, str(request.method).lower(), None)):
            require_known_parameters(request._request, self.declared_parameters(handler), self.query_parameters)


class PublicView(StrictView):
    """Needs no credential."""

    authentication_classes = ()

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.check_query(request)


class Shortcut(Enum):
    """How the server may call a handler that only reads and returns plain data, past the middleware and dispatch."""

    ON_THREAD = auto()
    # For one that needs nothing from the database but what the gate finds.
    ON_LOOP = auto()


class HubView(StrictView):
    """Needs a credential."""

    actor: Actor
    tenant_kinds: Collection[str] = ("bench",)
    admits_tenant_tokens = False
    # An app's access token is for one bench, but may read these routes about its person.
    apps_may_read = False
    # The methods that are open to a sign-in through a bench's provider. Their actions keep within its reach.
    within_reach: Collection[str] = ()
    # By method. Such a view overrides `admit` or `check_caller`, never `initial`.
    shortcuts: Mapping[str, Shortcut] = {}

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.check_caller(request)

    def check_caller(self, request: Request) -> None:
        self.actor = cast(Actor, request.user)
        self.admit(request)
        reads = self.admits_tenant_tokens and request.method in ("GET", "HEAD")
        if not (self.actor.kind in _API_CALLERS or (self.actor.kind == ActorKind.TENANT and reads)):
            raise Forbidden("tenant_token", "A tenant token can only read its tenant's policies and usage.")
        self.check_query(request)

    def admit(self, request: Request) -> None:
        """Refuses a caller who has no business here."""
        method, credential = "GET" if request.method == "HEAD" else request.method, self.actor.credential
        for_apps = credential.only_bench is None or (self.apps_may_read and method == "GET")
        if not (for_apps and (credential.reach is None or method in self.within_reach)):
            self.actor.require_unconfined()


class TenantView(HubView):
    """A route under `/api/tenants/<tenant>`, which is a 404 for anyone whom the gate does not admit."""

    access: Access

    def admit(self, request: Request) -> None:
        self.access = found(cast(Access | None, request.auth))
