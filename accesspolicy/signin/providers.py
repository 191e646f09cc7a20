"""Puts a provider's sign-ins through the hub's own gates."""

import logging
import re
from typing import Any

from allauth.account.adapter import get_adapter as account_adapter
from allauth.account.models import EmailAddress
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialApp
from django import forms
from django.core.exceptions import MultipleObjectsReturned
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from accesspolicy.signin.signup import form_is_open, require_may_sign_up
from accesspolicy.signin.visitors import SIGNED_UP_BY_PROVIDER, arrival_of
from tenancy import audit
from tenancy.actions.accounts import evict_unproven_claims
from tenancy.authz.actors import acting_as
from tenancy.db.locks import lock_hub
from tenancy.errors import Refusal
from tenancy.models import User
from tenancy.text.addresses import normal_address
from tenancy.text.cleaning import MAX_NAME_LENGTH, clean_person_name

logger = logging.getLogger(__name__)

_TO_A_PROVIDER = re.compile(r"^/accounts/oidc/|/provider/redirect$")


class ProviderOutageMiddleware(MiddlewareMixin):
    """allauth lets a failure to fetch the provider's discovery document escape."""

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        if not (isinstance(exception, OSError) and _TO_A_PROVIDER.search(request.path)):
            return None
        logger.warning("A provider did not answer: %s", exception)
        return render(request, "socialaccount/authentication_error.html", status=502)


class OidcAdapter(DefaultSocialAccountAdapter):
    def on_authentication_error(self, request: HttpRequest, provider: Any, *args: Any, **kwargs: Any) -> None:
        # The visitor's page gives no reason, and a wrong client secret is the operator's to find.
        if exception := kwargs.get("exception"):
            logger.warning(
                "A sign-in through %s failed: %r", getattr(provider, "name", "an unknown provider"), exception
            )

    def get_app(self, request: HttpRequest, provider: str, client_id: str | None = None) -> SocialApp:
        try:
            return super().get_app(request, provider, client_id)
        except MultipleObjectsReturned:
            # Asked for by the name of the protocol, which all our providers share.
            raise SocialApp.DoesNotExist from None

    def populate_user(self, request: HttpRequest, sociallogin: Any, data: dict[str, Any]) -> User:
        user: User = sociallogin.user
        for address in sociallogin.email_addresses:
            address.email = normal_address(address.email)
        # With no usable address, allauth asks the person for one, and mails it a link.
        sociallogin.email_addresses = [address for address in sociallogin.email_addresses if address.email][:1]
        user.email = sociallogin.email_addresses[0].email if sociallogin.email_addresses else ""
        try:
            user.name = clean_person_name(str(data.get("name") or "")[:MAX_NAME_LENGTH])
        except Refusal:
            user.name = ""
        return user

    @transaction.atomic
    def authenticate_by_email(self, sociallogin: Any) -> tuple[User, str] | None:
        """An address that the provider has verified is as good as a link mailed to it, so it opens that account."""
        proven = next((address.email for address in sociallogin.email_addresses if address.verified), None)
        if proven is None or sociallogin.state.get("process") == "connect":
            return None
        lock_hub()
        evict_unproven_claims(proven)
        user = User.objects.filter(email=proven).first()
        if user is None:
            return None
        if EmailAddress.objects.filter(user=user, email=proven, verified=False).update(verified=True):
            audit.record(acting_as(user), "user.email_verified", user, after={"emailVerified": True})
        return user, proven

    def is_open_for_signup(self, request: HttpRequest, sociallogin: Any) -> bool:
        """Signing up through a provider skips the form, and with it the form's check of the address."""
        arrival = arrival_of(request)
        if not form_is_open(arrival):
            return False
        try:
            if sociallogin.user.email:
                require_may_sign_up(arrival, sociallogin.user.email)
        except Refusal as refusal:
            if request.path.startswith("/api/"):
                return False
            context = {"title": f"{sociallogin.user.email} cannot sign up", "detail": refusal.detail}
            raise ImmediateHttpResponse(render(request, "error.html", context, status=403)) from None
        return True

    def get_signup_form_initial_data(self, sociallogin: Any) -> dict[str, Any]:
        return {"email": sociallogin.user.email, "name": sociallogin.user.name}

    @transaction.atomic
    def save_user(self, request: HttpRequest, sociallogin: Any, form: forms.Form | None = None) -> User:
        user: User = sociallogin.user
        user.set_unusable_password()
        if form is None:
            account_adapter().register(request, user)
        else:
            account_adapter().save_user(request, user, form)
        # An account has one address: the one that passed the gate.
        sociallogin.email_addresses = [one for one in sociallogin.email_addresses if one.email == user.email]
        sociallogin.save(request)
        request.session[SIGNED_UP_BY_PROVIDER] = user.id
        return user
