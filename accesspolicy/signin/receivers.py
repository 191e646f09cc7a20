"""allauth has no adapter hook for these moments, only signals."""

import json
from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.models import EmailAddress
from allauth.account.signals import password_changed, password_reset, password_set, user_logged_in
from allauth.mfa.signals import authentication_failed, authenticator_added, authenticator_removed, authenticator_reset
from allauth.socialaccount.signals import social_account_added, social_account_removed
from allauth.usersessions.models import UserSession
from django.contrib import messages
from django.contrib.auth.signals import user_login_failed
from django.dispatch import receiver
from django.http import HttpRequest

from accesspolicy.signin.answers import is_headless
from accesspolicy.signin.passwords import revoke_personal_tokens, tokens_shown_to
from accesspolicy.signin.second_factors import factor_added
from accesspolicy.signin.sign_in_log import record_failure, record_sign_in
from tenancy import audit
from tenancy.authz.actors import acting_as
from tenancy.models import User
from tenancy.text.addresses import normal_address


@receiver([user_logged_in, password_set, password_changed])
def list_session(request: HttpRequest, **_: Any) -> None:
    # A new password gives the session a new key.
    if request.user.is_authenticated:
        UserSession.objects.create_from_request(request)


@receiver(user_logged_in)
def log_sign_in(request: HttpRequest, user: User, **_: Any) -> None:
    record_sign_in(request, user)


@receiver(user_login_failed)
def log_wrong_password(credentials: dict[str, Any], **_: Any) -> None:
    if address := normal_address(credentials.get("email") or ""):
        record_failure(address, "password")


@receiver(authentication_failed)
def log_wrong_second_factor(user: User, **_: Any) -> None:
    record_failure(user.email, "second_factor")


@receiver(social_account_added)
def record_connected_identity(sociallogin: Any, **_: Any) -> None:
    user, identity = sociallogin.user, sociallogin.account
    audit.record(acting_as(user), "user.identity_connected", user, after={"provider": identity.provider})


@receiver(social_account_removed)
def record_disconnected_identity(socialaccount: Any, **_: Any) -> None:
    user = socialaccount.user
    audit.record(acting_as(user), "user.identity_disconnected", user, before={"provider": socialaccount.provider})


def _revoke_tokens(request: HttpRequest, user: User) -> None:
    if count := revoke_personal_tokens(user):
        tokens = "Your personal token was" if count == 1 else f"Your {count:,} personal tokens were"
        get_adapter().add_message(request, messages.INFO, message=f"{tokens} revoked.")
    if count := tokens_shown_to(user).count():
        kept = f"Agent and partner tokens that you made still work ({count:,})."
        advice = "If someone else used your account, look through them on the Tokens pages."
        get_adapter().add_message(request, messages.WARNING, message=f"{kept} {advice}")


@receiver(password_reset)
def finish_password_reset(request: HttpRequest, user: User, **_: Any) -> None:
    # The link went to the account's address, so following it proves that address.
    for address in EmailAddress.objects.filter(user=user, email=user.email, verified=False):
        get_adapter().verify_address(request, address)
    _revoke_tokens(request, user)


@receiver([password_set, password_changed])
def revoke_tokens_if_asked(request: HttpRequest, user: User, **_: Any) -> None:
    given = json.loads(request.body or "{}") if is_headless(request) else request.POST
    if given.get("revoke_tokens") in (True, "on"):
        _revoke_tokens(request, user)


@receiver(authenticator_added)
def record_added_factor(request: HttpRequest, user: User, authenticator: Any, **_: Any) -> None:
    factor_added(user, authenticator, session_key=request.session.session_key or "")


@receiver(authenticator_removed)
def record_removed_factor(user: User, authenticator: Any, **_: Any) -> None:
    audit.record(acting_as(user), "user.mfa_removed", user, before={"type": authenticator.type})


@receiver(authenticator_reset)
def record_new_recovery_codes(user: User, **_: Any) -> None:
    audit.record(acting_as(user), "user.recovery_codes_replaced", user)
