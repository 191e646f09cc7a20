"""Links that hold wherever they are built: in a command, in mail, or inside a bench's own URL space."""

from urllib.parse import urlencode, urlsplit

from django.conf import settings
from django.urls import get_script_prefix, reverse


def hub_path(name: str, *args: str) -> str:
    return "/" + reverse(name, urlconf=settings.ROOT_URLCONF, args=args).removeprefix(get_script_prefix())


def absolute(path: str) -> str:
    return f"{settings.HUB.base_url}{path}"


def with_parameters(url: str, /, **parameters: str | None) -> str:
    """Keeps the query that the URL has, and leaves out the parameters that are None."""
    parts = urlsplit(url)
    added = urlencode({name: value for name, value in parameters.items() if value is not None})
    return parts._replace(query="&".join(filter(None, [parts.query, added]))).geturl()


def password_reset_link(key: str) -> str:
    # Written out, because reversing would make a command load every page of the hub.
    return absolute(f"/accounts/password/reset/key/{key}/")
