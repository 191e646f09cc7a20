"""Counts wrong passwords by IP address.

allauth counts every attempt as wrong until it succeeds, under a lock, which would turn away an office arriving at once.
"""

from allauth.core import ratelimit
from allauth.core.internal.ratelimit import get_ip
from django.core.cache import cache
from django.http import HttpRequest

_RATE_LIMIT = "login_failed_from_ip"
_BLOCK_SECONDS = 60


def _block_key(request: HttpRequest) -> str:
    return f"sign-in-blocked:{get_ip(request)}"


def is_blocked(request: HttpRequest) -> bool:
    return bool(cache.get(_block_key(request)))


def count_failure(request: HttpRequest) -> None:
    ratelimit.consume(request, action=_RATE_LIMIT)
    if not ratelimit.consume(request, action=_RATE_LIMIT, dry_run=True):
        cache.set(_block_key(request), True, _BLOCK_SECONDS)
