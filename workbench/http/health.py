"""Probes for a load balancer."""

from django.db import DatabaseError, InterfaceError
from django.http import HttpRequest, HttpResponseBase

from tenancy.commandline.migrating import unapplied_migrations
from tenancy.rest.problems import problem
from tenancy.text.json import json_response
from workbench.operations.connections import cache_answers


def alive(request: HttpRequest) -> HttpResponseBase:
    return json_response({"status": "ok"})


def ready(request: HttpRequest) -> HttpResponseBase:
    try:
        if unapplied_migrations():
            return problem(503, "not_migrated", "The database needs migrating. Run `workbench migrate`.")
    except (DatabaseError, InterfaceError):
        return problem(503, "unavailable", "The database does not answer.")
    if not cache_answers():
        return problem(503, "unavailable", "The cache does not answer, so nobody can sign in.")
    return json_response({"status": "ok"})
