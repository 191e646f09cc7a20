"""What a new password does to the rest of an account."""

from allauth.account.models import EmailAddress
from django.db import transaction
from django.db.models import QuerySet

from tenancy import audit
from tenancy.actions.tokens import live_tokens, revoke_all
from tenancy.authz.actors import acting_as
from tenancy.db.locks import lock_addresses
from tenancy.models import Token, TokenKind, User


@transaction.atomic
def set_password(user: User, password: str) -> None:
    user.set_password(password)
    # A reset goes on to verify the address, and this lock comes before the account's row.
    lock_addresses(user.email)
    user.save(update_fields=["password"])
    # Whoever had the old password may have begun to move the account to an address of theirs.
    EmailAddress.objects.filter(user=user, verified=False).exclude(email=user.email).delete()
    audit.record(acting_as(user), "user.password_changed", user)


def personal_tokens(user: User) -> QuerySet[Token]:
    """Those that someone with the password could hold. A partner may have handed its own to whoever signed in."""
    tokens = live_tokens().filter(user=user)
    return tokens if user.last_login else tokens.filter(issuer=None)


def tokens_shown_to(user: User) -> QuerySet[Token]:
    """These belong to a bench or to the hub, whose programs must not stop because one person forgot a password."""
    return live_tokens().filter(shown_to=user, kind__in=[TokenKind.AGENT, TokenKind.PARTNER])


@transaction.atomic
def revoke_personal_tokens(user: User) -> int:
    count = personal_tokens(user).count()
    revoke_all(acting_as(user), personal_tokens(user))
    return count
