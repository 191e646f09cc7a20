"""Sends a browser to a bench's provider, and receives it back."""

from collections.abc import Callable
from functools import partial

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from accesspolicy.sso.connections import active_connections, pass_test
from accesspolicy.sso.models import Connection, Protocol
from accesspolicy.sso.people import verified_domain
from accesspolicy.sso.protocols import require_saml
from accesspolicy.sso.protocols.answers import Asserted, NotAccepted
from accesspolicy.sso.signin import attempts
from accesspolicy.sso.signin.attempts import Attempt
from accesspolicy.sso.signin.identities import person_of
from accesspolicy.sso.signin.linking import failure_page, go_on, safe_next
from accesspolicy.sso.signin.sessions import confined_person
from tenancy.authz.gate import look_up
from tenancy.authz.sessions import stored_credential
from tenancy.db import tree
from tenancy.errors import NotFound, Refusal, found
from tenancy.models import Tenant, User
from tenancy.text.addresses import normal_address
from tenancy.text.links import with_parameters

MAX_CLAIMS_SHOWN = 50


def _hint(request: HttpRequest) -> str:
    user = request.user if isinstance(request.user, User) else (confined_person(request) or [None])[0]
    return normal_address(request.GET.get("email", "")) or (user.email if user else "")


def _from_another_site(request: HttpRequest) -> bool:
    return request.headers.get("Sec-Fetch-Site") == "cross-site"


def _connections_for(reference: str, address: str) -> list[Connection]:
    """One by its id. For a tenant, those of the bench at or above it that holds the address, or of the nearest."""
    if named := list(Connection.objects.filter(id=reference, state=Connection.State.ACTIVE)):
        return named
    chain = tree.chain(found(Tenant.objects.named(reference).first()).id)
    for tenant in sorted(chain, key=lambda tenant: not (address and verified_domain(tenant.id, address))):
        if connections := list(active_connections(tenant.id)):
            return connections
    raise NotFound


def _leave(request: HttpRequest, connection: Connection, attempt: Attempt) -> HttpResponse:
    # Any site can send a browser to a stranger's provider, which must not learn who is signed in.
    address = _hint(request)
    hint = address if verified_domain(connection.tenant_id, address) else ""
    try:
        url = attempts.begin(request, connection, attempt, hint=hint, afresh="afresh" in request.GET)
    except Refusal as refusal:
        return failure_page(request, connection, refusal, attempt.next_url)
    return HttpResponseRedirect(url)


@never_cache
@require_safe
def start(request: HttpRequest, reference: str) -> HttpResponse:
    connections = _connections_for(reference, _hint(request))
    if len(connections) == 1:
        attempt = Attempt(connections[0].realm, safe_next(request), is_unasked=_from_another_site(request))
        return _leave(request, connections[0], attempt)
    links = [(each, with_parameters(each.login_path, **request.GET.dict())) for each in connections]
    return render(request, "sso/choose.html", {"title": "Sign in", "links": links})


def _connection(connection_id: str, protocol: Protocol) -> Connection:
    return found(Connection.objects.filter(id=connection_id, protocol=protocol).select_related("tenant").first())


@never_cache
@require_safe
def oidc_callback(request: HttpRequest, connection_id: str) -> HttpResponse:
    from accesspolicy.sso.protocols import oidc

    connection = _connection(connection_id, Protocol.OIDC)
    try:
        attempt = attempts.take(request, connection, request.GET.get("state", ""))
    except Refusal as refusal:
        return failure_page(request, connection, refusal)
    return _arrive(request, connection, attempt, partial(oidc.arrive, connection, request.GET, attempt.secrets))


@csrf_exempt
@never_cache
@require_POST
def saml_acs(request: HttpRequest, connection_id: str) -> HttpResponse:
    """The assertion's signed InResponseTo, which only this browser's session knows, does a CSRF token's work."""
    connection, encoded = _connection(connection_id, Protocol.SAML), request.POST.get("SAMLResponse", "")
    require_saml()
    from accesspolicy.sso.protocols import saml

    if request.session.is_empty() and ("again" not in request.POST or _from_another_site(request)):
        # A browser leaves the session's cookie out of a POST from another site, but not out of one from this page.
        return render(request, "sso/post_again.html", {"title": "Signing you in", "response": encoded})
    try:
        request_id = saml.request_answered(encoded)
        if request_id is None:
            return _restart(request, connection)
        attempt = attempts.take(request, connection, request_id)
    except Refusal as refusal:
        return failure_page(request, connection, refusal)
    return _arrive(request, connection, attempt, partial(saml.arrive, connection, encoded, request_id))


def _restart(request: HttpRequest, connection: Connection) -> HttpResponse:
    """Nothing ties a sign-in that the provider began to this browser, so it is not read, and we begin our own."""
    if connection.state != Connection.State.ACTIVE:
        raise NotAccepted("The answer has no InResponseTo. This connection is not active: test it from the hub.")
    for state, attempt in attempts.open_attempts(request).items():
        if attempt.realm == connection.realm and attempt.is_restart:
            attempts.take(request, connection, state)
            raise NotAccepted("The provider does not answer the hub's request: it sends no InResponseTo.")
    return _leave(request, connection, Attempt(connection.realm, is_restart=True, is_unasked=True))


@require_safe
def saml_metadata(request: HttpRequest, connection_id: str) -> HttpResponse:
    connection = _connection(connection_id, Protocol.SAML)
    require_saml()
    from accesspolicy.sso.protocols import saml

    return HttpResponse(saml.own_metadata(connection), content_type="application/samlmetadata+xml")


def _arrive(
    request: HttpRequest, connection: Connection, attempt: Attempt, read: Callable[[], Asserted]
) -> HttpResponse:
    if attempt.is_test:
        return _finish_test(request, connection, read)
    try:
        return go_on(request, person_of(connection, read()), attempt.next_url, is_unasked=attempt.is_unasked)
    except Refusal as refusal:
        return failure_page(request, connection, refusal, attempt.next_url)


def _finish_test(request: HttpRequest, connection: Connection, read: Callable[[], Asserted]) -> HttpResponse:
    access = found(look_up(found(stored_credential(request.session.session_key)), connection.tenant_id)[1])
    access.require_owner()
    asserted = person = failure = None
    try:
        asserted = read()
        person = person_of(connection, asserted)
        pass_test(access, connection)
    except Refusal as refusal:
        failure = refusal
    context = {
        "title": "The test failed" if failure else "The test passed",
        "connection": connection,
        "failure": failure,
        "asserted": asserted,
        "group_count": len(person.group_ids) if person else 0,
        "claims": list(asserted.claims.items())[:MAX_CLAIMS_SHOWN] if asserted else [],
    }
    return render(request, "sso/tested.html", context, status=failure.status if failure else 200)
