"""The sign-ins that this browser has begun at a provider, kept in its session. Each can be finished once."""

import time
from typing import NamedTuple

from django.http import HttpRequest

from accesspolicy.sso.models import Connection, Protocol
from accesspolicy.sso.protocols import require_saml
from accesspolicy.sso.protocols.answers import NotAccepted, Secrets

LIFETIME_SECONDS = 30 * 60
# One for each tab.
MAX_OPEN = 5

_ATTEMPTS = "sso_attempts"


class Attempt(NamedTuple):
    realm: str
    next_url: str = ""
    # An owner is trying the connection, and nobody is to be signed in.
    is_test: bool = False
    # It replaces a sign-in that began at the provider.
    is_restart: bool = False
    secrets: Secrets = {}
    at: float = 0
    # Another site began it, so the person at the browser may not have meant to.
    is_unasked: bool = False


def open_attempts(request: HttpRequest) -> dict[str, Attempt]:
    """By their state, the oldest first."""
    attempts = {state: Attempt(*kept) for state, kept in request.session.get(_ATTEMPTS, {}).items()}
    return {state: each for state, each in attempts.items() if time.time() < each.at + LIFETIME_SECONDS}


def begin(
    request: HttpRequest, connection: Connection, attempt: Attempt, *, hint: str = "", afresh: bool = False
) -> str:
    """Returns the provider's address, to which the browser goes next."""
    if connection.protocol == Protocol.SAML:
        require_saml()
        from accesspolicy.sso.protocols import saml

        departure = saml.depart(connection, afresh=afresh)
    else:
        from accesspolicy.sso.protocols import oidc

        departure = oidc.depart(connection, hint=hint, afresh=afresh)
    attempts = open_attempts(request) | {departure.state: attempt._replace(secrets=departure.secrets, at=time.time())}
    request.session[_ATTEMPTS] = dict(list(attempts.items())[-MAX_OPEN:])
    return departure.url


def take(request: HttpRequest, connection: Connection, state: str) -> Attempt:
    attempts = open_attempts(request)
    attempt = attempts.pop(state, None)
    if attempt is None or attempt.realm != connection.realm:
        raise NotAccepted("This sign-in is over, or began in another browser. Start it again.")
    request.session[_ATTEMPTS] = attempts
    return attempt
