"""Every route, tried by every kind of actor."""

import re
from datetime import timedelta

import pytest
from django.contrib import messages
from django.db import transaction
from django.test import Client
from django.urls import resolve
from django.utils import timezone

from tenancy.actions.tokens import issue
from tenancy.authz.actors import COMMAND_LINE
from tenancy.models import AuditEvent, TokenKind
from tests.permissions import EVERYONE, OUTSIDERS, PEOPLE, all_tables, body_of, path_of
from tests.permissions.outcomes import THERE_ALREADY, opening_status, submission_for
from tests.support.api import Api
from tests.support.filling import filling, submit_to_the_end
from tests.support.forms import alerts, forms_in
from tests.support.routes import api_operations, page_routes

TABLES = all_tables()
_PEOPLE = {
    "operator": "olga",
    "owner": "ada",
    "admin": "ben",
    "member": "cy",
    "suspended": "sue",
    "removed": "rex",
    "neighbour": "gus",
    "stranger": "nia",
}
each_table = pytest.mark.parametrize("table", TABLES, ids=lambda table: table.__name__.rpartition(".")[2])


def furnished(cast, table):
    return {"tenant": "acme", **table.furnish(cast)}


def mismatch(actor, pattern, route, status, *, allowed):
    if actor in route.statuses:
        expected = route.statuses[actor]
    elif actor in route.allowed:
        expected = allowed
    elif actor == "anonymous":
        expected = 401
    else:
        expected = 404 if "<tenant>" in pattern and actor in OUTSIDERS else 403
    return None if status == expected else f"{pattern}: {actor} got {status}, not {expected}"


def documented_status(operation, path):
    """What the API reference promises for a success."""
    method, view = operation.split()[0].lower(), resolve(f"/api/{path.partition('?')[0]}").func
    if signature := getattr(getattr(view.cls, method, None), "signature", None):
        return 200 if operation in THERE_ALREADY else signature.status
    return {"post": 201, "delete": 204}.get(method, 200)


def flashed_errors(response):
    """What the page that a redirect leads to will say went wrong."""
    flashed = messages.get_messages(response.wsgi_request) if response.status_code == 302 else []
    return [str(message) for message in flashed if message.level == messages.ERROR]


def wrong_submissions(actor, pattern, forms, values):
    expected = submission_for(pattern)
    for form in (each for each in forms if not each.button.has_attr("disabled")):
        response = rolled_back(lambda: submit_to_the_end(form, filling(form, expected, values))[-1])  # noqa: B023
        said, refusal = " ".join(alerts(response) + flashed_errors(response)), expected.refused.get(actor)
        status = 200 if refusal else expected.status
        if page_status(response) != status or (refusal not in said if refusal else said):
            yield f"{pattern}: {actor}'s form got {page_status(response)} {said!r}. See tests/permissions/outcomes.py"


def page_status(response):
    return 401 if response.get("Location", "").startswith("/accounts/login/?next=") else response.status_code


def rolled_back(request):
    with transaction.atomic():
        events = AuditEvent.objects.count()
        response = request()
        assert response.status_code < 400 or AuditEvent.objects.count() == events, "a refusal changed something"
        transaction.set_rollback(True)
    return response


def test_every_route_is_classified():
    assert api_operations() == sorted(operation for table in TABLES for operation in table.API)
    assert page_routes() == sorted(route for table in TABLES for route in table.PAGES)


@each_table
def test_api(cast, table):
    values = furnished(cast, table)
    hour = timezone.now() + timedelta(hours=1)
    clients = {actor: getattr(cast, name).session for actor, name in _PEOPLE.items()} | {
        "partner": cast.partner,
        "agent": cast.bot,
        "anonymous": Api(),
        "tenant token": Api(issue(COMMAND_LINE, TokenKind.TENANT, "Tenant", hour, tenant=cast.acme).secret),
    }
    assert clients.keys() == EVERYONE
    wrong = []
    for operation, route in table.API.items():
        method, pattern = operation.split()
        path = path_of(pattern, route, values)
        body, success = body_of(route, values), documented_status(operation, path)
        for actor in ["anonymous"] if route.allowed == EVERYONE else clients:
            response = rolled_back(lambda: clients[actor].call(method, path, body))  # noqa: B023
            wrong.append(mismatch(actor, operation, route, response.status_code, allowed=success))
    assert not any(wrong), "\n".join(filter(None, wrong))


@each_table
def test_a_user_token_does_as_the_session_would_or_asks_for_one(cast, table):
    values, owner = furnished(cast, table), cast.ada.api
    for operation, route in table.API.items():
        method, pattern = operation.split()
        call = method, path_of(pattern, route, values), body_of(route, values)
        response = rolled_back(lambda: owner.call(*call))  # noqa: B023
        success = documented_status(operation, call[1])
        if wrong := mismatch("owner", operation, route, response.status_code, allowed=success):
            assert response.json().get("code") == "session_required", wrong


@each_table
def test_pages(cast, table):
    values = furnished(cast, table)
    clients = {actor: getattr(cast, name).browser for actor, name in _PEOPLE.items()} | {"anonymous": Client()}
    assert clients.keys() == PEOPLE | {"anonymous"}
    wrong = []
    for pattern, route in table.PAGES.items():
        path = "/" + path_of(pattern, route, values)
        for actor, client in clients.items():
            for send in [client.get] if actor in route.allowed else [client.get, client.post]:
                response = rolled_back(lambda: send(path))  # noqa: B023
                wrong.append(
                    mismatch(actor, pattern, route, page_status(response), allowed=opening_status(pattern, actor))
                )
            if actor in route.allowed:
                wrong += wrong_submissions(actor, pattern, forms_in(client, response), values)
    assert not any(wrong), "\n".join(filter(None, wrong))


@each_table
def test_another_benchs_objects_are_missing(cast, table):
    """Gus owns Globex, and tries Acme's ids under his own bench."""
    values = furnished(cast, table) | {"tenant": "globex"}
    named = re.compile(r"<tenant>.*<(\w+:)?\w+>")
    for operation, route in table.API.items():
        method, pattern = operation.split()
        if named.search(pattern) and "owner" in route.allowed:
            body = body_of(route, values)
            assert cast.gus.session.call(method, path_of(pattern, route, values), body).status_code == 404, operation
    for pattern, route in table.PAGES.items():
        if named.search(pattern) and "owner" in route.allowed:
            for send in (cast.gus.browser.get, cast.gus.browser.post):
                assert send("/" + path_of(pattern, route, values)).status_code == 404, pattern
