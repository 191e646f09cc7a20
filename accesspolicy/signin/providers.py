"""Puts a provider's sign-ins through the hub's own gates."""

import logging
import re
from typing import Any

from allauth.account.adapter import get_adapter as account_adapter
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp, SocialLogin
from django import forms
from django.core.exceptions import MultipleObjectsReturned
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from accesspolicy.signin.answers import is_headless, refusal_answer
from accesspolicy.signin.first_link import Proof, begin_first_link, is_unused
from accesspolicy.signin.provider_calls import ProviderSession
from accesspolicy.signin.signup import form_is_open, require_may_sign_up
from accesspolicy.signin.unverified_signups import repeat_signup
from accesspolicy.signin.visitors import arrival_of, note_provider_signup, take_dropped_identity
from tenancy.actions.accounts import evict_unproven_claims
from tenancy.db.locks import lock_addresses
from tenancy.errors import Refusal
from tenancy.models import User

logger = logging.getLogger(__name__)

_TO_A_PROVIDER = re.compile(r"^/accounts/oidc/|/provider/redirect$")


class ProviderOutageMiddleware(MiddlewareMixin):
    """allauth lets a failure to fetch the provider's discovery document escape."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not (isinstance(exception, OSError) and _TO_A_PROVIDER.search(request.path)):
            return None
        logger.warning("A provider did not answer: %s", exception)
        return render(request, "socialaccount/authentication_error.html", status=502)


@transaction.atomic
def _match_account(request: HttpRequest, sociallogin: SocialLogin) -> None:
    """Leads a new identity to the account that has its address. If there is none, allauth goes on to a signup."""
    if user := take_dropped_identity(request, sociallogin.account):
        begin_first_link(request, sociallogin, user, Proof.ALREADY_GIVEN)
        return
    if not sociallogin.email_addresses:
        return
    address = sociallogin.email_addresses[0]
    lock_addresses(address.email)
    if address.verified:
        evict_unproven_claims(address.email)
    if user := User.objects.known().filter(email=address.email).first():
        proof = Proof.ALREADY_GIVEN if address.verified and is_unused(user) else Proof.MAILED_CODE
        begin_first_link(request, sociallogin, user, proof)
    else:
        repeat_signup(address.email)


class OidcAdapter(DefaultSocialAccountAdapter):
    def on_authentication_error(self, request: HttpRequest, provider: Any, *args: Any, **kwargs: Any) -> None:
        # The visitor's page gives no reason, and a wrong client secret is the operator's to find.
        if exception := kwargs.get("exception"):
            logger.warning(
                "A sign-in through %s failed: %r", getattr(provider, "name", "an unknown provider"), exception
            )

    def get_requests_session(self) -> ProviderSession:
        return ProviderSession(self.request)

    def get_app(self, request: HttpRequest, provider: str, client_id: str | None = None) -> SocialApp:
        try:
            return super().get_app(request, provider, client_id)
        except MultipleObjectsReturned:
            # Asked for by the name of the protocol, which all our providers share.
            raise SocialApp.DoesNotExist from None

    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> User:
        user: User = sociallogin.user
        # With no usable address, allauth asks the person for one, and mails it a link.
        user.email, user.name = data.get("email", ""), data["name"]
        return user

    def authenticate_by_email(self, sociallogin: SocialLogin) -> None:
        """allauth would take the provider's word for the address. `pre_social_login` decides instead."""

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        if sociallogin.state.get("process", "login") != "login":
            return
        if sociallogin.is_existing:
            if not sociallogin.user.email_verified:
                note_provider_signup(request, sociallogin.user)
            return
        try:
            _match_account(request, sociallogin)
        except Refusal as refusal:
            if sociallogin.is_headless or is_headless(request):
                raise forms.ValidationError(refusal.detail, refusal.code) from None
            raise ImmediateHttpResponse(refusal_answer(request, "That sign-in was refused", refusal)) from None

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        """Signing up through a provider skips the form, and with it the form's check of the address."""
        arrival = arrival_of(request)
        if not form_is_open(arrival):
            return False
        try:
            if sociallogin.user.email:
                require_may_sign_up(arrival, sociallogin.user.email)
        except Refusal as refusal:
            if sociallogin.is_headless or is_headless(request):
                return False
            title = f"{sociallogin.user.email} cannot sign up"
            raise ImmediateHttpResponse(refusal_answer(request, title, refusal, offer_no_invite=True)) from None
        return True

    def get_signup_form_initial_data(self, sociallogin: SocialLogin) -> dict[str, Any]:
        return {"email": sociallogin.user.email, "name": sociallogin.user.name}

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: forms.Form | None = None) -> User:
        user: User = sociallogin.user
        user.set_unusable_password()
        if form is None:
            account_adapter().register(request, user)
        else:
            account_adapter().save_user(request, user, form)
        # An account has one address: the one that passed the gate.
        sociallogin.email_addresses = [one for one in sociallogin.email_addresses if one.email == user.email]
        sociallogin.save(request)
        note_provider_signup(request, user)
        return user
