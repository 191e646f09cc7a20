"""Proof of an address by a mailed link, and how often such a link is sent."""

import math
import time

from allauth.account.forms import default_token_generator
from allauth.account.models import EmailAddress
from allauth.account.utils import user_pk_to_url_str
from allauth.socialaccount.models import SocialAccount
from django.core.cache import cache
from django.http import HttpRequest

from accesspolicy.signin.held_invites import require_place
from accesspolicy.signin.unverified_signups import unverified_signup
from accesspolicy.signin.visitors import note_dropped_identity, signed_up_by_provider
from tenancy.actions.accounts import evict_unproven_claims
from tenancy.db.locks import lock_addresses
from tenancy.models import User
from tenancy.models.token import digest_of

SECONDS_BETWEEN_LINKS = 180


def reserve_link(address: str) -> int:
    """Returns 0 if a link may be mailed to the address now, and otherwise the seconds to wait."""
    key, now = f"next-link:{digest_of(address)}", time.time()
    if cache.add(key, now + SECONDS_BETWEEN_LINKS, SECONDS_BETWEEN_LINKS):
        return 0
    return max(1, math.ceil(cache.get(key, now) - now))


def wait_message(address: str, seconds: int) -> str:
    amount, unit = (seconds, "second") if seconds <= 60 else (math.ceil(seconds / 60), "minute")
    return (
        f"No new link was sent, because one went to {address} a moment ago. "
        f"Use that one, or wait {amount} {unit}{'' if amount == 1 else 's'} and ask again."
    )


def claim_address(request: HttpRequest, address: EmailAddress) -> bool:
    """Clears the way for verifying the address, in the caller's transaction. False if another account has it."""
    user = address.user
    lock_addresses(address.email)
    evict_unproven_claims(address.email, keep=user)
    if User.objects.filter(email=address.email).exclude(id=user.id).exists():
        return False
    if unverified_signup(user.email):
        require_place(user)
    if not user.email_verified and not signed_up_by_provider(request, user):
        # The provider did not verify the address, so its identity may be a stranger's, waiting for this click.
        for identity in SocialAccount.objects.filter(user=user):
            note_dropped_identity(request, identity)
            identity.delete()
    return True


def first_password_key(user: User) -> str | None:
    """A reset key for an account that was just verified and has no way to sign in."""
    if user.last_login or user.has_usable_password() or SocialAccount.objects.filter(user=user).exists():
        return None
    return f"{user_pk_to_url_str(user)}-{default_token_generator.make_token(user)}"
