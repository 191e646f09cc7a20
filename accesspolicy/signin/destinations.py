"""Where a visitor was heading when the hub stopped them to sign up, verify an address or add a second factor."""

import time
from typing import NamedTuple

from django.core.cache import cache
from django.http import HttpRequest

from tenancy.models import User

# After this the app has probably forgotten the request, as it has in any other browser.
RESUMABLE_SECONDS = 3600
# As long as a verification link works.
KEPT_SECONDS = 3 * 24 * 3600

_DESTINATION = "destination"


class Destination(NamedTuple):
    name: str
    url: str
    # Where to go instead from another browser, or much later.
    elsewhere: str
    since: float


def head_for(request: HttpRequest, name: str, url: str, *, elsewhere: str) -> None:
    request.session[_DESTINATION] = list(Destination(name, url, elsewhere, time.time()))


def forget(request: HttpRequest) -> None:
    request.session.pop(_DESTINATION, None)


def destination_of(request: HttpRequest) -> Destination | None:
    destination = Destination(*kept) if (kept := request.session.get(_DESTINATION)) else None
    return destination if destination and time.time() < destination.since + RESUMABLE_SECONDS else None


def keep_for(user: User, request: HttpRequest) -> None:
    """For a new account, whose address may be verified in another browser."""
    if user.last_login is None and (destination := destination_of(request)):
        cache.set(f"{_DESTINATION}:{user.id}", destination.elsewhere, KEPT_SECONDS)


def take_url(request: HttpRequest, user: User) -> str | None:
    """Call before they are signed in: only their first sign-in follows what another browser kept."""
    here = destination_of(request)
    forget(request)
    if here:
        return here.url
    return None if user.last_login else cache.get(f"{_DESTINATION}:{user.id}")
