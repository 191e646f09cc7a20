"""What a caller presents to the gate, and how it came to be."""

from collections.abc import Callable
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from allauth.account.authentication import get_authentication_records
from django.contrib.auth import SESSION_KEY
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
    # An operator looks at one bench as a member sees it, and can change nothing. The key is that member's account.
    VIEW_AS = "view-as"
    # The hub itself names an account, or an agent's membership, to ask about it or to record what it did.
    USER = "user"
    AGENT = "agent"
    # Names a bench in another bench's audit log.
    BENCH = "bench"
    # A SCIM token, which the gate admits nowhere.
    SCIM = "scim"
    COMMAND_LINE = "system"


class SingleSignOn(NamedTuple):
    """The word of a bench's own provider. It counts only while the connection that has this realm is active."""

    realm: str
    # Seconds since the epoch.
    at: int


class SignIn(NamedTuple):
    """How and when a person proved who they are."""

    # allauth's words, in order: "password", "mfa", "socialaccount", "code". And our own "sso".
    methods: tuple[str, ...] = ()
    at: datetime | None = None
    # The identity provider that vouched for them, if one did.
    connection: str | None = None
    sso: SingleSignOn | None = None


class Credential(NamedTuple):
    kind: CredentialKind
    key: str = ""
    sign_in: SignIn = SignIn()
    # The id of the bench to which it is confined, along with all under it. None reaches every bench.
    reach: str | None = None
    # The id of the one bench that it is for, without those under it.
    only_bench: str | None = None

    @property
    def stands_in(self) -> bool:
        """It names a person who is not present, so it says nothing of how they sign in."""
        return self.kind in (CredentialKind.USER, CredentialKind.VIEW_AS)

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


class ProviderSignIn(NamedTuple):
    """A sign-in through a bench's provider, as the session keeps it.

    Django is not told of it. So to every view that does not ask the gate, such as allauth's, the visitor is nobody.
    """

    user_id: str
    bench_id: str
    realm: str
    at: int
    passed_own_factor: bool


PROVIDER_SIGN_IN = "provider_sign_in"


def provider_sign_in(request: HttpRequest) -> ProviderSignIn | None:
    kept = request.session.get(PROVIDER_SIGN_IN)
    return ProviderSignIn(*kept) if kept else None


def confined_credential(vouched: ProviderSignIn) -> Credential:
    methods = ("sso", "mfa") if vouched.passed_own_factor else ("sso",)
    sign_in = SignIn(methods, datetime.fromtimestamp(vouched.at, UTC), sso=SingleSignOn(vouched.realm, vouched.at))
    return Credential(CredentialKind.SESSION, vouched.user_id, sign_in, reach=vouched.bench_id)


def session_credential(request: HttpRequest, user: object) -> Credential:
    """For the user whom the request's session has signed in: by their own sign-in, by a bench's provider, or both."""
    if not isinstance(user, User):
        raise Unauthenticated
    vouched = provider_sign_in(request)
    if vouched and vouched.user_id != user.pk:
        vouched = None
    if request.session.get(SESSION_KEY) != user.pk:
        if vouched is None:
            raise Unauthenticated
        return confined_credential(vouched)
    proofs = get_authentication_records(request, user)
    sign_in = SignIn(
        methods=tuple(proof["method"] for proof in proofs) + (("sso",) if vouched else ()),
        at=datetime.fromtimestamp(proofs[-1]["at"], UTC) if proofs else None,
        connection=next((proof["provider"] for proof in proofs if "provider" in proof), None),
        sso=SingleSignOn(vouched.realm, vouched.at) if vouched else None,
    )
    return Credential(CredentialKind.SESSION, user.pk, sign_in)


def naming(user_id: str | None, principal_id: str = "") -> Credential:
    """To ask about a person or, with no account, about the agent that has this membership."""
    return Credential(CredentialKind.USER, user_id) if user_id else Credential(CredentialKind.AGENT, principal_id)
