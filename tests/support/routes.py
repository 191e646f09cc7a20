"""Every route that the project serves, read from its URLconfs."""

from django.conf import settings
from django.urls import URLResolver, get_resolver


def _walk(patterns, prefix):
    for entry in patterns:
        if isinstance(entry, URLResolver):
            yield from _walk(entry.url_patterns, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern), entry.callback


def all_routes():
    yield from _walk(get_resolver(settings.ROOT_URLCONF).url_patterns, "")
    yield from _walk(get_resolver(settings.BENCH_URLCONF).url_patterns, "t/<tenant>/")


def api_operations():
    return sorted(
        f"{method.upper()} {route.removeprefix('api/')}"
        for route, view in all_routes()
        if route.startswith("api/") and not route.startswith(("api/auth/", "api/^auth/"))
        for method in ("get", "post", "put", "patch", "delete")
        if (method in view.actions if hasattr(view, "actions") else hasattr(view.cls, method))
    )


def page_routes():
    """allauth's own pages aside, which know nothing of tenants."""
    return sorted(route for route, _ in all_routes() if not route.startswith(("api/", "accounts/", "^accounts/")))
