"""Gives each request an id, and reports it to the access log and the metrics."""

import logging
import random
import re
import time
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from workbench.operations import metrics
from workbench.operations.logs import request_id

logger = logging.getLogger("workbench.access")

_USABLE_ID = re.compile(r"[A-Za-z0-9-]{8,64}")
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})


class ObserverMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.config = settings.OPERATIONS

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        given = request.META.get("HTTP_X_REQUEST_ID", "")
        identifier = given if _USABLE_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"
        # Left set, because Django logs a failed response after the middleware has returned.
        request_id.set(identifier)
        started = time.perf_counter()
        response = self.get_response(request)
        response["X-Request-ID"] = identifier
        if self.config.access_log or self.config.metrics_token:
            self.report(request, response.status_code, time.perf_counter() - started)
        return response

    def report(self, request: HttpRequest, status: int, seconds: float) -> None:
        # The route's pattern and never the path, which may hold a token and would make labels endless.
        match, access = request.resolver_match, getattr(request, "access", None) or getattr(request, "auth", None)
        route = "other" if match is None else ("/t/<tenant>/" if hasattr(request, "urlconf") else "/") + match.route
        method = request.method if request.method in _METHODS else "other"
        if self.config.metrics_token:
            metrics.observe(str(method), route, status, seconds)
        if self.config.access_log and (match or status >= 400):
            facts = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            if access:
                facts |= {"tenant": access.tenant_id, "actor": access.actor.id}
            logger.info("request", extra={"facts": facts})
