"""A signup whose address is not verified yet. It proves nothing: anyone can type anyone's address."""

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount
from django.contrib.auth.hashers import make_password
from django.db import transaction

from accesspolicy.signin.held_invites import hold_invite, invites_held_by
from accesspolicy.signin.signup import Arrival, require_may_sign_up, sign_up
from tenancy.actions.accounts import drop_pending_changes
from tenancy.db.locks import lock_addresses
from tenancy.errors import Invalid
from tenancy.models import User


def unverified_signup(address: str) -> User | None:
    return User.objects.filter(email=address).exclude(id__in=User.objects.known().filter(email=address)).first()


def repeat_signup(address: str, password: str = "") -> bool:
    """Returns whether the address has an account already.

    When two signups disagree on the password of an unverified account, one may be a stranger's, waiting for the
    mailbox's owner to verify it. Neither password survives; whoever verifies the address chooses a new one.
    """
    drop_pending_changes(address)
    if (earlier := unverified_signup(address)) and not earlier.check_password(password):
        User.objects.filter(id=earlier.id).update(password=make_password(None))
    return User.objects.filter(email=address).exists()


def keep_arrival(arrival: Arrival, address: str, *, owner: User | None) -> None:
    """Ties the visitor's links to the unverified account that they signed in to, or signed up for a second time."""
    user = owner or unverified_signup(address)
    hold_invite(user, arrival.invite, address)
    if user and arrival.setup_link:
        User.objects.filter(id=user.id).update(holds_setup_link=True)


@transaction.atomic
def correct_address(arrival: Arrival, old_address: str, address: str, *, owner: User | None) -> User | None:
    """Signs up again under another address. Returns the new account, or None if that address has one already.

    `owner` is the account whose password or identity the visitor has shown. It is replaced, so its link stops working.
    """
    if address == old_address:
        raise Invalid("same_address", "That is the address that we sent the link to.", field="email")
    lock_addresses(old_address, address)
    mistyped = owner if owner and owner == unverified_signup(old_address) else None
    user, identities = User(email=address, password=make_password(None)), []
    if mistyped:
        invite = arrival.invite or next(reversed(invites_held_by(mistyped)), None)
        arrival = Arrival(invite, arrival.setup_link or mistyped.holds_setup_link)
        user.name, user.password = mistyped.name, mistyped.password
        identities = list(SocialAccount.objects.filter(user=mistyped))
    require_may_sign_up(arrival, address)
    if mistyped:
        mistyped.delete()
    if repeat_signup(address):
        return None
    sign_up(arrival, user)
    EmailAddress.objects.create(user=user, email=address, primary=True)
    for identity in identities:
        identity.user = user
        identity.save()
    return user
