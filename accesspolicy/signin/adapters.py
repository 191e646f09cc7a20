"""Ties allauth to the hub's rules. Its pages and its headless API both come through here."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.account.stages import LoginStage
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.models import SocialAccount
from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, JsonResponse
from django.shortcuts import redirect

from accesspolicy.signin.signup import form_is_open, hold_invite, provision, sign_up
from accesspolicy.signin.visitors import SIGNED_UP_BY_PROVIDER, arrival_of, note_sign_in, remember
from tenancy import audit
from tenancy.actions.accounts import evict_unproven_claims
from tenancy.authz.actors import acting_as
from tenancy.db.locks import lock_hub
from tenancy.encryption import seal, unseal
from tenancy.errors import Refusal
from tenancy.models import Membership, User
from tenancy.text.addresses import clean_address, normal_address
from tenancy.text.links import absolute, hub_path, password_reset_link

# The page that follows already shows these.
_NEEDLESS_MESSAGES = ("logged_in.txt", "logged_out.txt", "login_code_sent.txt", "recovery_codes_generated.txt")
_WAYS = {
    "reauthenticate_by_code": "Email me a code",
    "mfa_reauthenticate": "Use your app or a recovery code",
    "mfa_reauthenticate:webauthn": "Use a passkey",
}


def _is_headless(request: HttpRequest) -> bool:
    return request.path.startswith("/api/")


class NormalAddressStage(LoginStage):
    """allauth looks for the verification under the address as it was typed."""

    key = "normal_address"

    def handle(self) -> tuple[None, bool]:
        if self.login.email:
            self.login.email = normal_address(self.login.email)
        return None, True


class ArrivalStage(LoginStage):
    """An app sends its invite in a header, which the request that brings its second factor may lack."""

    key = "arrival"

    def handle(self) -> tuple[None, bool]:
        arrival, user = arrival_of(self.request), self.login.user
        remember(self.request, arrival)
        if arrival.invite and user and not user.email_verified:
            hold_invite(user, arrival)
        return None, True


class MfaAdapter(DefaultMFAAdapter):
    error_messages = {
        **DefaultMFAAdapter.error_messages,
        # Otherwise someone could claim another's address, and their second factor would keep its owner out for good.
        "add_email_blocked": "Turn off two-step verification while you change your address, then turn it on again.",
        "incorrect_code": "That code is wrong, or was already used.",
        "unverified_email": "First verify your new email address, or cancel the change.",
    }

    def encrypt(self, text: str) -> str:
        return seal(text)

    def decrypt(self, encrypted_text: str) -> str:
        return unseal(encrypted_text)

    def generate_authenticator_name(self, user: User, type: str) -> str:
        return "Passkey"


class AccountAdapter(DefaultAccountAdapter):
    def get_login_stages(self) -> list[str]:
        return [f"{__name__}.NormalAddressStage", f"{__name__}.ArrivalStage", *super().get_login_stages()]

    def get_reauthentication_methods(self, user: User) -> list[dict[str, Any]]:
        methods = super().get_reauthentication_methods(user)
        return [{**method, "description": _WAYS.get(method["id"], method["description"])} for method in methods]

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return form_is_open(arrival_of(request))

    def clean_email(self, email: str) -> str:
        try:
            return clean_address(email)
        except Refusal as refusal:
            raise forms.ValidationError(refusal.detail, refusal.code) from None

    def authenticate(self, request: HttpRequest, **credentials: Any) -> Any:
        if "email" in credentials:
            credentials["email"] = normal_address(credentials["email"]) or credentials["email"]
        return super().authenticate(request, **credentials)

    def save_user(self, request: HttpRequest, user: User, form: forms.Form, commit: bool = True) -> User:
        super().save_user(request, user, form, commit=False)
        user.name = form.cleaned_data.get("name", "")
        self.register(request, user)
        return user

    def register(self, request: HttpRequest, user: User) -> None:
        try:
            sign_up(arrival_of(request), user)
        except Refusal as refusal:
            # The form passed a moment ago, so this lost a race: for the address, or for an invite's last use.
            status = 401 if refusal.code == "email_taken" else 403
            page = "account_email_verification_sent" if status == 401 else "account_signup"
            raise ImmediateHttpResponse(
                JsonResponse({"status": status}, status=status) if _is_headless(request) else redirect(page)
            ) from None

    def login(self, request: HttpRequest, user: User) -> None:
        arrival = arrival_of(request)
        super().login(request, user)
        note_sign_in(request)
        outcome = provision(user, arrival)
        if isinstance(outcome, Membership):
            request.just_joined = outcome.tenant.get_absolute_url()  # type: ignore[attr-defined]
        elif outcome is not None and not _is_headless(request):
            messages.error(request, outcome.detail)

    def get_login_redirect_url(self, request: HttpRequest) -> str:
        return getattr(request, "just_joined", "/")

    get_signup_redirect_url = get_login_redirect_url

    @transaction.atomic
    def confirm_email(self, request: HttpRequest, email_address: EmailAddress) -> bool:
        user = email_address.user
        lock_hub()
        evict_unproven_claims(email_address.email, keep=user)
        if User.objects.filter(email=email_address.email).exclude(id=user.id).exists():
            self.add_message(
                request,
                messages.ERROR,
                "account/messages/email_confirmation_failed.txt",
                {"email": email_address.email},
            )
            return False
        before = {"email": user.email, "emailVerified": user.email_verified}
        confirmed: bool = super().confirm_email(request, email_address)
        if confirmed and not before["emailVerified"] and request.session.get(SIGNED_UP_BY_PROVIDER) != user.id:
            # The provider did not vouch for the address, so its identity may be a stranger's, waiting for this click.
            SocialAccount.objects.filter(user=user).delete()
        if confirmed:
            after = {"email": email_address.email, "emailVerified": True}
            audit.record_change(acting_as(user), "user.email_verified", user, before, after)
        return confirmed

    @transaction.atomic
    def set_password(self, user: User, password: str) -> None:
        user.set_password(password)
        user.save(update_fields=["password"])
        # Whoever had the old password may have begun to move the account to an address of theirs.
        EmailAddress.objects.filter(user=user, verified=False).exclude(email=user.email).delete()
        audit.record(acting_as(user), "user.password_changed", user)

    def send_password_reset_mail(self, user: User, email: str, context: dict[str, Any]) -> None:
        # allauth also matches a pending change of address, which anyone can claim.
        if normal_address(email) == user.email:
            super().send_password_reset_mail(user, user.email, context)

    def is_safe_url(self, url: str) -> bool:
        try:
            return bool(super().is_safe_url(url))
        except ValueError:
            return False

    def get_email_confirmation_url(self, request: HttpRequest, emailconfirmation: Any) -> str:
        return absolute(hub_path("account_confirm_email", emailconfirmation.key))

    def get_reset_password_from_key_url(self, key: str) -> str:
        return password_reset_link(key)

    def add_message(
        self, request: HttpRequest, level: int, message_template: str | None = None, *args: Any, **kwargs: Any
    ) -> None:
        if not (message_template or "").endswith(_NEEDLESS_MESSAGES):
            super().add_message(request, level, message_template, *args, **kwargs)
