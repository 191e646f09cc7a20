"""Finds an API route by its first word. Django tries patterns one by one, and there are more than a hundred."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.urls import Resolver404, ResolverMatch, URLPattern, URLResolver, include, path
from django.urls.resolvers import RoutePattern

Route = URLPattern | URLResolver
TENANT_PREFIX = "api/tenants/<tenant>/"


def _word(route: str) -> str:
    parts = route.split("/", 4)
    return f"T/{parts[3]}" if len(parts) > 3 and parts[1] == "tenants" else "".join(parts[1:2])


def _under(prefix: str, route: Route) -> Route:
    # Unwrapped where it can be, since each level of inclusion builds a match of its own.
    if isinstance(route, URLPattern) and isinstance(route.pattern, RoutePattern):
        return path(f"{prefix}{route.pattern}", route.callback, route.default_args, route.name or "")
    return path(prefix, include([route]))


class ApiIndex(URLResolver):
    def __init__(self, tenant_routes: Sequence[Route], hub_routes: Sequence[Route]) -> None:
        self.by_word: dict[str, list[Route]] = defaultdict(list)
        routes: Any = []
        for prefix, group in ((TENANT_PREFIX, tenant_routes), ("api/", hub_routes)):
            for route in group:
                routes.append(_under(prefix, route))
                self.by_word[_word(f"{prefix}{route.pattern}")].append(routes[-1])
        super().__init__(RoutePattern(""), routes)

    def resolve(self, path: Any) -> ResolverMatch:
        if not path.startswith("api/"):
            raise Resolver404({"path": path})
        for route in self.by_word.get(_word(path), ()):
            with suppress(Resolver404):
                if match := route.resolve(path):
                    return match
        # What is left: routes that start with no plain word, and paths that lead nowhere.
        return super().resolve(path)
