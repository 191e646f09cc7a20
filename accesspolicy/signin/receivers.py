"""allauth has no adapter hook for these moments, only signals."""

from typing import Any

from allauth.account.signals import password_changed, password_set, user_logged_in
from allauth.mfa.signals import authenticator_added, authenticator_removed, authenticator_reset
from allauth.usersessions.models import UserSession
from django.dispatch import receiver
from django.http import HttpRequest

from accesspolicy.signin.second_factors import factor_added
from tenancy import audit
from tenancy.authz.actors import acting_as
from tenancy.models import User


@receiver([user_logged_in, password_set, password_changed])
def list_session(request: HttpRequest, **_: Any) -> None:
    # A new password gives the session a new key.
    if request.user.is_authenticated:
        UserSession.objects.create_from_request(request)


@receiver(authenticator_added)
def added(request: HttpRequest, user: User, authenticator: Any, **_: Any) -> None:
    factor_added(user, authenticator, session_key=request.session.session_key or "")


@receiver(authenticator_removed)
def removed(user: User, authenticator: Any, **_: Any) -> None:
    audit.record(acting_as(user), "user.mfa_removed", user, before={"type": authenticator.type})


@receiver(authenticator_reset)
def reset(user: User, **_: Any) -> None:
    audit.record(acting_as(user), "user.recovery_codes_replaced", user)
