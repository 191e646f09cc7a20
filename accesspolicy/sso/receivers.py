"""What a change to an account, or its own sign-in, means for single sign-on."""

from typing import Any

from allauth.account.authentication import get_authentication_records
from allauth.account.signals import authentication_step_completed, password_changed, password_reset, user_logged_in
from allauth.mfa.models import Authenticator
from allauth.mfa.signals import authenticator_added
from django.db.models.signals import pre_save
from django.dispatch import receiver
from django.http import HttpRequest

from accesspolicy.sso.requirement import keep_bound, log_bypass
from accesspolicy.sso.signin.sessions import end_provider_sessions
from tenancy.models import User


@receiver(pre_save, sender=User)
def note_former_address(instance: User, update_fields: frozenset[str] | None, **_: Any) -> None:
    if not instance._state.adding and (update_fields is None or "email" in update_fields):
        stored = User.objects.filter(id=instance.id).values_list("email", flat=True).first()
        if stored and stored != instance.email:
            keep_bound(instance, stored)


@receiver(user_logged_in)
def log_sign_in_by_password(request: HttpRequest, user: User, **_: Any) -> None:
    if any(record["method"] == "password" for record in get_authentication_records(request, user)):
        log_bypass(user)


@receiver(authentication_step_completed)
def log_password_shown_later(request: HttpRequest, user: User, method: str, **_: Any) -> None:
    if method == "password" and request.user == user:
        log_bypass(user)


@receiver([password_reset, password_changed])
def end_with_old_password(user: User, **_: Any) -> None:
    end_provider_sessions(user.id)


@receiver(authenticator_added)
def end_at_first_factor(user: User, authenticator: Any, **_: Any) -> None:
    """These sessions never passed one, and a token that they made would count as if they had."""
    factors = Authenticator.objects.filter(user=user).exclude(type=Authenticator.Type.RECOVERY_CODES)
    if not factors.exclude(pk=authenticator.pk).exists():
        end_provider_sessions(user.id)
