"""Gets a locked-out person back in."""

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from django.db import transaction

from tenancy import audit
from tenancy.authz.actors import Actor
from tenancy.models import User
from tenancy.text.links import password_reset_link


@transaction.atomic
def password_link(actor: Actor, user: User) -> str:
    """A one-time link to set the password. Whoever holds it can become that person, so only commands print it."""
    audit.record(actor, "user.password_link_issued", user)
    key = default_token_generator.make_token(user)
    return password_reset_link(f"{user_pk_to_url_str(user)}-{key}")


@transaction.atomic
def reset_mfa(actor: Actor, user: User) -> int:
    actor.require_operator()
    removed: int = Authenticator.objects.filter(user=user).delete()[0]
    audit.record(actor, "user.mfa_reset", user, before={"authenticators": removed})
    return removed
