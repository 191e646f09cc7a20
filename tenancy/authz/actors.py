"""Who is acting."""

from dataclasses import dataclass
from typing import NamedTuple

from tenancy.errors import Forbidden, Unauthenticated
from tenancy.models import User
from tenancy.text.links import absolute, hub_path


class MfaRequired(Forbidden):
    def __init__(self, why: str) -> None:
        page = absolute(hub_path("mfa_index"))
        super().__init__("mfa_required", f"Set up two-step verification at {page}. {why}")
        self.why = why


class Credential(NamedTuple):
    """What the gate looks a caller up by: a token's digest, or the id of someone already identified."""

    source: str  # "token", "user", "agent" or "system"
    key: str = ""


@dataclass(slots=True)
class Actor:
    credential: Credential
    kind: str  # a kind of token, or "system" for the command line; a session is a "user" with no `token_id`
    id: str
    label: str
    # An operator, a partner or the command line: an owner in every bench.
    operator: bool = False
    token_id: str | None = None
    conversations: bool = False
    # A person who has an authenticator app or a passkey, as the gate found them.
    has_mfa: bool = False
    # An operator whose powers wait until they have one.
    operator_lacks_mfa: bool = False

    is_authenticated = True

    @property
    def user_id(self) -> str | None:
        return self.id if self.kind == "user" else None

    def person(self) -> User:
        if self.kind != "user":
            raise Forbidden("person_required", "Only a person can do this. Sign in, or send a user token.")
        user = User.objects.filter(id=self.id).first()
        if user is None:
            raise Unauthenticated
        return user

    def require_operator(self) -> None:
        if self.operator_lacks_mfa:
            raise MfaRequired("This hub requires it of its operators.")
        if not self.operator:
            raise Forbidden("operator_required", "Only an operator or a partner can do this.")

    def require_partner(self) -> None:
        if self.kind not in ("partner", "system"):
            raise Forbidden("partner_required", "Only a partner can do this. Send a partner token.")

    def require_session(self) -> None:
        """Keeps a leaked token from making more tokens or taking over the account."""
        if self.token_id is not None:
            raise Forbidden("session_required", "A token cannot do this. Sign in instead.")


COMMAND_LINE = Actor(Credential("system"), "system", "", "Command line", operator=True)


def acting_as(user: User) -> Actor:
    """A person with no operator's powers, for what they do to their own account and memberships."""
    return Actor(Credential("user", user.id), "user", user.id, user.email)
