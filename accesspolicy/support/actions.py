"""What an operator or partner does to help, or stop, a person. Nothing here returns a way into their account."""

from typing import Any

from allauth.account.adapter import get_adapter
from allauth.usersessions.models import UserSession
from django.contrib.sessions.models import Session
from django.core.mail import send_mail
from django.db import transaction
from django.template.loader import render_to_string

from accesspolicy.actions.shown_tokens import pause_while_disabled
from accesspolicy.oidc.sign_ins import end_sign_ins
from accesspolicy.sso.signin.sessions import end_provider_sessions
from accesspolicy.support.rules import account_in_care, locked_account, require_someone_else
from tenancy import audit
from tenancy.actions import accounts, recovery
from tenancy.actions.tokens import revoke_all
from tenancy.authz.actors import Actor
from tenancy.authz.operators import root_owners
from tenancy.branding.current import current_branding
from tenancy.errors import Conflict
from tenancy.models import User, Viewing
from tenancy.text.cleaning import clean_person_name
from tenancy.text.links import absolute, hub_path


def tell(user: User, subject: str, template: str, **context: Any) -> None:
    context |= {"sign_in_url": absolute(hub_path("account_login")), "support_url": current_branding().support_url}
    body = render_to_string(f"support/mail/{template}.txt", context).strip()
    send_mail(get_adapter().format_email_subject(subject), body, None, [user.email])


def _end_sessions(user: User) -> None:
    """Their own, those that a bench's provider opened, and their sign-ins to apps."""
    listed = UserSession.objects.filter(user=user)
    Session.objects.filter(session_key__in=listed.values("session_key")).delete()
    listed.delete()
    end_provider_sessions(user.id)
    end_sign_ins(user.id)
    Viewing.objects.filter(operator=user).delete()


@transaction.atomic
def send_password_reset(actor: Actor, user_id: str) -> User:
    user = account_in_care(actor, user_id)
    if user.disabled:
        raise Conflict("account_disabled", "This account is disabled. Enable it first.")
    tell(user, "Choose a new password", "password_reset", url=recovery.password_link(actor, user))
    return user


@transaction.atomic
def reset_factors(actor: Actor, user_id: str) -> int:
    """It signs them out too, since a lost phone is usually signed in. Returns how many factors went."""
    user = account_in_care(actor, user_id)
    removed = recovery.reset_mfa(actor, user)
    if removed:
        _end_sessions(user)
        tell(user, "Two-step verification was turned off", "mfa_reset")
    return removed


@transaction.atomic
def sign_out(actor: Actor, user_id: str) -> User:
    user = account_in_care(actor, user_id)
    revoke_all(actor, user.tokens.all())
    _end_sessions(user)
    audit.record(actor, "user.signed_out_everywhere", user)
    tell(user, "You were signed out everywhere", "signed_out")
    return user


@transaction.atomic
def update_account(actor: Actor, user_id: str, **changes: Any) -> User:
    """Takes any of `name`, `external_id` and `disabled`."""
    user = account_in_care(actor, user_id)
    if "external_id" in changes:
        accounts.set_external_id(actor, user, changes["external_id"])
    if "disabled" in changes:
        user = locked_account(actor, user_id)
        _set_disabled(actor, user, changes["disabled"])
    if "name" in changes:
        before, user.name = {"name": user.name}, clean_person_name(changes["name"])
        user.save(update_fields=["name"])
        audit.record_change(actor, "user.updated", user, before, {"name": user.name})
    return user


def require_may_disable(actor: Actor, user: User) -> None:
    at_work = root_owners().active().filter(user__disabled=False)
    if at_work.filter(user=user).exists() and not at_work.exclude(user=user).exists():
        raise Conflict("last_owner", "The hub would have no operator. Make someone else an owner of the root first.")
    require_someone_else(actor, user, "You cannot disable your own account. Ask another operator.")


def _set_disabled(actor: Actor, user: User, disabled: bool) -> None:
    if disabled == user.disabled:
        return
    if disabled:
        require_may_disable(actor, user)
    user.disabled = disabled
    user.save(update_fields=["disabled"])
    pause_while_disabled(user)
    if disabled:
        # The gate refuses them already. This keeps an old session from coming back with the account.
        _end_sessions(user)
        audit.record(actor, "user.disabled", user)
        tell(user, "Your account was disabled", "disabled")
    else:
        audit.record(actor, "user.enabled", user)
        tell(user, "Your account works again", "enabled")
