"""What a caller presents to the gate, and how it came to be."""

from collections.abc import Callable
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from allauth.account.authentication import get_authentication_records
from django.http import HttpRequest

from tenancy.errors import Unauthenticated
from tenancy.models import User
from tenancy.models.token import digest_of


class CredentialKind(StrEnum):
    """A new kind identifies nobody until `gate` lists it, and has no power until `actors` does."""

    # A signed-in browser or app. The key is the account's id.
    SESSION = "session"
    # A bearer token. The key is its digest.
    TOKEN = "token"
    # An access token of one of the operator's apps. The key is the id of the person's sign-in to that app.
    APP = "app"
    # The hub itself names an account, or an agent's membership, to ask about it or to record what it did.
    USER = "user"
    AGENT = "agent"
    # Names a bench in another bench's audit log.
    BENCH = "bench"
    COMMAND_LINE = "system"


class SignIn(NamedTuple):
    """How and when a person proved who they are."""

    # allauth's words, in order: "password", "mfa", "socialaccount", "code".
    methods: tuple[str, ...] = ()
    at: datetime | None = None
    # The identity provider that vouched for them, if one did.
    connection: str | None = None


class Credential(NamedTuple):
    kind: CredentialKind
    key: str = ""
    sign_in: SignIn = SignIn()
    # The id of the bench to which it is confined, along with all under it. None reaches every bench.
    reach: str | None = None
    # The id of the one bench that it is for, without those under it.
    only_bench: str | None = None

    @property
    def confined(self) -> bool:
        return self.reach is not None or self.only_bench is not None


# Bearer tokens that are not rows of `Token`, by their first three characters. A reader may use the database.
BEARER_READERS: dict[str, Callable[[str], Credential]] = {}


def bearer_credential(authorization: str) -> Credential:
    """From the value of an Authorization header."""
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated
    secret = secret.strip()
    if read := BEARER_READERS.get(secret[:3]):
        return read(secret)
    return Credential(CredentialKind.TOKEN, digest_of(secret))


def session_credential(request: HttpRequest, user: object) -> Credential:
    """For the user whom the request's session has signed in."""
    if not isinstance(user, User):
        raise Unauthenticated
    proofs = get_authentication_records(request, user)
    sign_in = SignIn(
        methods=tuple(proof["method"] for proof in proofs),
        at=datetime.fromtimestamp(proofs[-1]["at"], UTC) if proofs else None,
        connection=next((proof["provider"] for proof in proofs if "provider" in proof), None),
    )
    return Credential(CredentialKind.SESSION, user.pk, sign_in)


def naming(user_id: str | None, principal_id: str = "") -> Credential:
    """To ask about a person or, with no account, about the agent that has this membership."""
    return Credential(CredentialKind.USER, user_id) if user_id else Credential(CredentialKind.AGENT, principal_id)
