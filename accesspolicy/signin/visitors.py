"""What a request carries through signup and sign-in: in the session for a browser, in headers for an app."""

import time
from datetime import UTC, datetime

from allauth.account.authentication import get_authentication_records
from allauth.socialaccount.models import SocialAccount
from django.http import HttpRequest

from accesspolicy.joining.invites import invite_by_token
from accesspolicy.models import Invite
from accesspolicy.signin.signup import Arrival, is_setup_token
from tenancy.authz.actors import Actor
from tenancy.models import User

_INVITE = "invite_id"
_SETUP = "setup_link"
_SIGNED_IN_AT = "signed_in_at"
_PROVIDER_SIGNUP = "signed_up_by_provider"
_DROPPED_IDENTITY = "dropped_identity"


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


def forget_invite(request: HttpRequest) -> None:
    request.session.pop(_INVITE, None)


def note_provider_signup(request: HttpRequest, user: User) -> None:
    """This visitor has shown the identity that made the unverified account."""
    request.session[_PROVIDER_SIGNUP] = user.id


def signed_up_by_provider(request: HttpRequest, user: User) -> bool:
    return bool(request.session.get(_PROVIDER_SIGNUP) == user.id)


def note_dropped_identity(request: HttpRequest, identity: SocialAccount) -> None:
    """This visitor has verified the account's address, and has yet to show that its identity is theirs too."""
    request.session[_DROPPED_IDENTITY] = [identity.provider, identity.uid, identity.user_id]


def take_dropped_identity(request: HttpRequest, identity: SocialAccount) -> User | None:
    """The account that this visitor verified, if this identity made it."""
    provider, uid, user_id = request.session.get(_DROPPED_IDENTITY, [None] * 3)
    if (provider, uid) != (identity.provider, identity.uid):
        return None
    del request.session[_DROPPED_IDENTITY]
    return User.objects.filter(id=user_id, last_login=None).first()


def note_sign_in(request: HttpRequest) -> None:
    for key in (_INVITE, _SETUP, _PROVIDER_SIGNUP, _DROPPED_IDENTITY):
        request.session.pop(key, None)
    request.session[_SIGNED_IN_AT] = time.time()


def signed_in_at(request: HttpRequest, actor: Actor) -> datetime | None:
    """When this session last proved who it is. allauth keeps no record of a sign-in by a mailed link."""
    if actor.token_id:
        return None
    if actor.credential.confined:
        return actor.credential.sign_in.at
    proofs = [record["at"] for record in get_authentication_records(request, actor.person())]
    latest = max([request.session.get(_SIGNED_IN_AT, 0), *proofs])
    return datetime.fromtimestamp(latest, UTC) if latest else None
