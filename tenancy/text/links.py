"""Links that hold wherever they are built: in a command, in mail, or inside a bench's own URL space."""

from django.conf import settings
from django.urls import get_script_prefix, reverse


def hub_path(name: str, *args: str) -> str:
    return "/" + reverse(name, urlconf=settings.ROOT_URLCONF, args=args).removeprefix(get_script_prefix())


def absolute(path: str) -> str:
    return f"{settings.HUB.base_url}{path}"


def password_reset_link(key: str) -> str:
    # Written out, because reversing would make a command load every page of the hub.
    return absolute(f"/accounts/password/reset/key/{key}/")
