"""What a request carries through signup and sign-in: in the session for a browser, in headers for an app."""

import time
from datetime import UTC, datetime

from allauth.account.authentication import get_authentication_records
from django.http import HttpRequest

from accesspolicy.joining.invites import invite_by_token
from accesspolicy.models import Invite
from accesspolicy.signin.signup import Arrival, is_setup_token
from tenancy.authz.actors import Actor

_INVITE = "invite_id"
_SETUP = "setup_link"
_SIGNED_IN_AT = "signed_in_at"
SIGNED_UP_BY_PROVIDER = "signed_up_by_provider"


def arrival_of(request: HttpRequest) -> Arrival:
    if token := request.headers.get("X-Invite-Token"):
        invite = invite_by_token(token)
    elif invite_id := request.session.get(_INVITE):
        invite = Invite.objects.filter(id=invite_id).select_related("tenant").first()
    else:
        invite = None
    return Arrival(
        invite, request.session.get(_SETUP, False) or is_setup_token(request.headers.get("X-Setup-Token", ""))
    )


def remember(request: HttpRequest, arrival: Arrival) -> None:
    if arrival.invite:
        request.session[_INVITE] = arrival.invite.id
    if arrival.setup_link:
        request.session[_SETUP] = True


def note_sign_in(request: HttpRequest) -> None:
    request.session.pop(_INVITE, None)
    request.session.pop(_SETUP, None)
    request.session[_SIGNED_IN_AT] = time.time()


def signed_in_at(request: HttpRequest, actor: Actor) -> datetime | None:
    """When this session last proved who it is. allauth keeps no record of a sign-in by a mailed link."""
    if actor.token_id:
        return None
    proofs = [record["at"] for record in get_authentication_records(request, actor.person())]
    latest = max([request.session.get(_SIGNED_IN_AT, 0), *proofs])
    return datetime.fromtimestamp(latest, UTC) if latest else None
