"""What a signup does to earlier, unverified claims on its address."""

from django.contrib.auth.hashers import make_password

from tenancy.actions.accounts import drop_pending_changes
from tenancy.models import User


def contest_address(address: str, password: str) -> bool:
    """Whether the address has an account already.

    When two signups disagree on the password of an unverified account, one may be a stranger's, waiting for the
    mailbox's owner to verify it. Neither password survives; the owner sets one through the reset link.
    """
    user = User.objects.filter(email=address).first()
    drop_pending_changes(address)
    if user and not User.objects.known().filter(id=user.id).exists() and not user.check_password(password):
        User.objects.filter(id=user.id).update(password=make_password(None))
    return user is not None
