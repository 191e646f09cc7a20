"""Who is acting, and what their kind of credential lets them do on the hub as a whole."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from tenancy.authz.credentials import Credential, CredentialKind, naming
from tenancy.authz.requirements import Requirement, SignInRequired
from tenancy.errors import Forbidden, Unauthenticated
from tenancy.models import Token, User


class ActorKind(StrEnum):
    USER = "user"
    AGENT = "agent"
    TENANT = "tenant"
    PARTNER = "partner"
    BENCH = "bench"
    SCIM = "scim"
    SYSTEM = "system"


# Those that can make tokens and change an account. A leaked token must not be able to.
_SESSIONS = frozenset({CredentialKind.SESSION, CredentialKind.COMMAND_LINE})
_PARTNERS = frozenset({ActorKind.PARTNER, ActorKind.SYSTEM})


class Via(NamedTuple):
    """The partner token that made the token in use."""

    id: str
    label: str


@dataclass(slots=True)
class Actor:
    credential: Credential
    kind: ActorKind
    id: str
    label: str
    # An operator, a partner or the command line: an owner in every bench.
    operator: bool = False
    token_id: str | None = None
    issuer_id: str | None = None
    conversations: bool = False
    # A person who has an authenticator app or a passkey, as the gate found them.
    has_mfa: bool = False
    # What an operator must do before their powers count.
    unmet_as_operator: Requirement | None = None

    is_authenticated = True

    @property
    def user_id(self) -> str | None:
        return self.id if self.kind == ActorKind.USER else None

    @property
    def via(self) -> Via | None:
        if self.issuer_id is None:
            return None
        return Via(self.issuer_id, Token.objects.filter(id=self.issuer_id).values_list("name", flat=True).first() or "")

    def person(self) -> User:
        if self.kind != ActorKind.USER:
            raise Forbidden("person_required", "Only a person can do this. Sign in, or send a user token.")
        user = User.objects.filter(id=self.id).first()
        if user is None:
            raise Unauthenticated
        return user

    def require_operator(self) -> None:
        if self.unmet_as_operator:
            raise SignInRequired(self.unmet_as_operator)
        if not self.operator:
            raise Forbidden("operator_required", "Only an operator or a partner can do this.")

    def require_partner(self) -> None:
        if self.kind not in _PARTNERS:
            raise Forbidden("partner_required", "Only a partner can do this. Send a partner token.")

    def require_session(self) -> None:
        self.require_session_in_reach()
        self.require_unconfined()

    def require_session_in_reach(self) -> None:
        """Lets in a session that is confined, for an action that stays within its reach."""
        if self.credential.kind not in _SESSIONS:
            raise Forbidden("session_required", "A token cannot do this. Sign in instead.")

    def require_acting(self) -> None:
        if self.credential.kind == CredentialKind.VIEW_AS:
            raise Forbidden("view_only", "You are viewing as someone else, so you cannot change anything.")

    def require_unconfined(self) -> None:
        """For what lies outside any one bench, such as the account itself."""
        if self.credential.confined:
            raise Forbidden("out_of_reach", "This sign-in is for one bench only. Sign in to your own account.")


COMMAND_LINE = Actor(Credential(CredentialKind.COMMAND_LINE), ActorKind.SYSTEM, "", "Command line", operator=True)


def acting_as(user: User) -> Actor:
    """A person with no operator's powers, for what they do to their own account and memberships."""
    return Actor(naming(user.id), ActorKind.USER, user.id, user.email)
