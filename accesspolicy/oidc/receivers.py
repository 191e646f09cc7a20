"""Whatever ends a person's sessions ends their sign-ins to apps too."""

from collections.abc import Sequence
from typing import Any

from allauth.account.signals import password_changed, password_reset
from allauth.mfa.models import Authenticator
from allauth.mfa.signals import authenticator_added
from allauth.usersessions.adapter import DefaultUserSessionsAdapter
from allauth.usersessions.models import UserSession
from django.contrib.auth.signals import user_logged_out
from django.dispatch import receiver
from django.http import HttpRequest

from accesspolicy.oidc.sign_ins import end_sign_ins
from accesspolicy.sso.signin.sessions import FIRST_SESSION_KEY
from tenancy.models import User


@receiver([password_reset, password_changed])
def end_with_old_password(user: User, **_: Any) -> None:
    end_sign_ins(user.id)


@receiver(authenticator_added)
def end_at_first_factor(user: User, authenticator: Any, **_: Any) -> None:
    """The gate asks only whether a person has a factor, and these sign-ins never passed one."""
    factors = Authenticator.objects.filter(user=user).exclude(type=Authenticator.Type.RECOVERY_CODES)
    if not factors.exclude(pk=authenticator.pk).exists():
        end_sign_ins(user.id)


@receiver(user_logged_out)
def end_with_session(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user and user.pk and request.session.session_key:
        end_sign_ins(user.pk, session_keys=[request.session.session_key, request.session.get(FIRST_SESSION_KEY, "")])


class SessionsAdapter(DefaultUserSessionsAdapter):
    def end_sessions(self, sessions: Sequence[UserSession]) -> None:
        if sessions:
            end_sign_ins(sessions[0].user_id, session_keys=[session.session_key for session in sessions])
        super().end_sessions(sessions)
