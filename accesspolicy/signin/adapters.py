"""Ties allauth to the hub's rules. Its pages and its headless API both come through here."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress, Login
from allauth.account.stages import LoginStage
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.adapter import DefaultMFAAdapter
from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, JsonResponse
from django.shortcuts import redirect

from accesspolicy.joining.landing import first_page_of
from accesspolicy.signin import destinations, failures, first_link, passwords, verification
from accesspolicy.signin.answers import is_headless, refusal_answer
from accesspolicy.signin.signup import form_is_open, provision, sign_up
from accesspolicy.signin.unverified_signups import keep_arrival, unverified_signup
from accesspolicy.signin.visitors import arrival_of, note_sign_in, remember
from tenancy import audit
from tenancy.authz.actors import acting_as
from tenancy.branding.current import current_branding
from tenancy.encryption import seal, unseal
from tenancy.errors import Forbidden, Refusal
from tenancy.models import Membership, User
from tenancy.text.addresses import clean_address, normal_address
from tenancy.text.links import absolute, hub_path, password_reset_link

# The page that follows already shows these.
_NEEDLESS_MESSAGES = ("logged_in.txt", "logged_out.txt", "login_code_sent.txt", "recovery_codes_generated.txt")
_REAUTHENTICATION_LABELS = {
    "reauthenticate_by_code": "Email me a code",
    "mfa_reauthenticate": "Use your app or a recovery code",
    "mfa_reauthenticate:webauthn": "Use a passkey",
}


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
        address = user.email if user else self.login.email
        if (arrival.invite or arrival.setup_link) and not (user and user.email_verified):
            keep_arrival(arrival, address, owner=user)
        if destinations.destination_of(self.request) and (newcomer := user or unverified_signup(address)):
            destinations.keep_for(newcomer, self.request)
        return None, True


class MfaAdapter(DefaultMFAAdapter):
    error_messages = {
        **DefaultMFAAdapter.error_messages,
        "incorrect_code": "That code is wrong, or was already used.",
    }

    def get_totp_issuer(self) -> str:
        # A colon would end the issuer in an authenticator's label.
        return current_branding().name.replace(":", "")

    def get_public_key_credential_rp_entity(self) -> dict[str, str]:
        return {**super().get_public_key_credential_rp_entity(), "name": current_branding().name}

    def encrypt(self, text: str) -> str:
        return seal(text)

    def decrypt(self, encrypted_text: str) -> str:
        return unseal(encrypted_text)

    def generate_authenticator_name(self, user: User, type: str) -> str:
        return "Passkey"


class AccountAdapter(DefaultAccountAdapter):
    def get_login_stages(self) -> list[str]:
        return [
            f"{__name__}.NormalAddressStage",
            f"{__name__}.ArrivalStage",
            *super().get_login_stages(),
            f"{first_link.__name__}.ConnectIdentityStage",
            "accesspolicy.sso.signin.sessions.ProviderSignInStage",
        ]

    def is_login_by_code_required(self, login: Login) -> bool:
        return first_link.needs_code(login)

    def get_reauthentication_methods(self, user: User) -> list[dict[str, Any]]:
        return [
            {**method, "description": _REAUTHENTICATION_LABELS.get(method["id"], method["description"])}
            for method in super().get_reauthentication_methods(user)
        ]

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

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        if failures.is_blocked(request):
            raise self.validation_error("too_many_login_attempts")
        super().pre_authenticate(request, **credentials)

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        failures.count_failure(request)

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
                JsonResponse({"status": status}, status=status) if is_headless(request) else redirect(page)
            ) from None

    def login(self, request: HttpRequest, user: User) -> None:
        arrival = arrival_of(request)
        destination = destinations.take_url(request, user)
        super().login(request, user)
        note_sign_in(request)
        outcome = provision(user, arrival)
        if isinstance(outcome, Membership):
            destination = destination or first_page_of(outcome, arrival.invite)
        elif outcome is not None and not is_headless(request):
            messages.error(request, outcome.detail)
        request.after_sign_in = destination  # type: ignore[attr-defined]

    def get_login_redirect_url(self, request: HttpRequest) -> str:
        return getattr(request, "after_sign_in", None) or "/"

    get_signup_redirect_url = get_login_redirect_url

    def confirm_email(self, request: HttpRequest, email_address: EmailAddress) -> bool:
        """For a verification link. An account that is left with no way to sign in goes on to choose a password."""
        confirmed = self.verify_address(request, email_address)
        if confirmed and (key := verification.first_password_key(email_address.user)):
            flow = {"id": "password_reset", "is_pending": True, "key": key}
            pending = {"status": 401, "data": {"flows": [flow]}, "meta": {"is_authenticated": False}}
            page = password_reset_link(key).removeprefix(absolute(""))
            raise ImmediateHttpResponse(JsonResponse(pending, status=401) if is_headless(request) else redirect(page))
        return confirmed

    @transaction.atomic
    def verify_address(self, request: HttpRequest, address: EmailAddress) -> bool:
        user = address.user
        try:
            free = verification.claim_address(request, address)
        except Refusal as refusal:
            raise ImmediateHttpResponse(refusal_answer(request, "This link does not work", refusal)) from None
        if not free:
            template = "account/messages/email_confirmation_failed.txt"
            self.add_message(request, messages.ERROR, template, {"email": address.email})
            return False
        before = {"email": user.email, "emailVerified": user.email_verified}
        confirmed: bool = super().confirm_email(request, address)
        if confirmed:
            after = {"email": address.email, "emailVerified": True}
            audit.record_change(acting_as(user), "user.email_verified", user, before, after)
        return confirmed

    def set_password(self, user: User, password: str) -> None:
        passwords.set_password(user, password)

    def _may_send_link(self, address: str) -> bool:
        """Tells the visitor how long to wait. allauth's own limit, which is turned off, drops the mail in silence."""
        request, seconds = self.request, verification.reserve_link(address)
        request.link_withheld = bool(seconds)
        if not seconds:
            return True
        text = verification.wait_message(address, seconds)
        if is_headless(request) and request.method == "PUT":
            response = refusal_answer(request, "", Forbidden("link_sent_recently", text))
            response["Retry-After"] = seconds
            raise ImmediateHttpResponse(response)
        self.add_message(request, messages.WARNING, message=text)
        return False

    def send_confirmation_mail(self, request: HttpRequest, emailconfirmation: Any, signup: bool) -> None:
        if self._may_send_link(emailconfirmation.email_address.email):
            super().send_confirmation_mail(request, emailconfirmation, signup)

    def send_account_already_exists_mail(self, email: str) -> None:
        if user := unverified_signup(email):
            for address in EmailAddress.objects.filter(user=user, email=email):
                address.send_confirmation(self.request, signup=True)
        elif self._may_send_link(email):
            super().send_account_already_exists_mail(email)

    def format_email_subject(self, subject: str) -> str:
        return f"[{current_branding().name}] {subject}"

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        if template_prefix == "account/email/login_code" and not context["reauthentication"]:
            template_prefix = "account/email/first_link_code"
        super().send_mail(template_prefix, email, context)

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
        template = message_template or ""
        untrue = template.endswith("email_confirmation_sent.txt") and getattr(request, "link_withheld", False)
        if not untrue and not template.endswith(_NEEDLESS_MESSAGES):
            super().add_message(request, level, message_template, *args, **kwargs)
