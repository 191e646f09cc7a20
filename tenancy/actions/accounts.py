"""Finds, makes and renames accounts."""

import secrets
from collections.abc import Mapping

from allauth.account.models import EmailAddress
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.db.models import QuerySet

from tenancy import audit
from tenancy.actions.tenants import require_root
from tenancy.authz.actors import Actor
from tenancy.db.bulk import insert_all
from tenancy.db.locks import lock_addresses
from tenancy.errors import Conflict, Invalid
from tenancy.models import User
from tenancy.models.user import address_is_verified
from tenancy.text.addresses import clean_address
from tenancy.text.cleaning import clean_person_name


def accounts(actor: Actor, *, email: str | None = None) -> QuerySet[User]:
    actor.require_operator()
    users = User.objects.known().annotate(verified=address_is_verified())
    return users if email is None else users.filter(email=clean_address(email))


def account_by_address(actor: Actor, email: str) -> User:
    user = accounts(actor, email=email).first()
    if user is None:
        raise Invalid("unknown_user", f"No account has the address {email.strip()}.", field="email")
    return user


def evict_unproven_claims(*addresses: str, keep: User | None = None) -> None:
    """Deletes unverified self-signups for the addresses, and with them their passwords, sessions and second factors."""
    claimants = User.objects.filter(email__in=addresses).exclude(id=keep.id if keep else "")
    claimants.exclude(id__in=User.objects.known().filter(email__in=addresses)).delete()
    drop_pending_changes(*addresses, keep=keep)


def drop_pending_changes(*addresses: str, keep: User | None = None) -> None:
    """Forgets other accounts' unverified wishes to move to these addresses."""
    EmailAddress.objects.filter(email__in=addresses, verified=False, primary=False).exclude(user=keep).delete()


@transaction.atomic
def create_accounts(
    actor: Actor, names_by_email: Mapping[str, str], *, email_verified: bool = False, joining: bool = False
) -> list[User]:
    """Accounts with no password, which their people set by resetting it. `joining` says that the caller admits them."""
    actor.require_operator()
    require_root(actor)
    names = {clean_address(email): clean_person_name(name) for email, name in names_by_email.items()}
    lock_addresses(*names)
    evict_unproven_claims(*names)
    if taken := User.objects.filter(email__in=names).values_list("email", flat=True)[:1]:
        raise Conflict("email_taken", f"{taken[0]} already has an account.", field="email")
    provisioned = joining or actor.kind == "partner"
    users = [
        User(email=address, name=name, password=_no_password(), vouched_for=True, provisioned=provisioned)
        for address, name in names.items()
    ]
    insert_all(users)
    insert_all(
        [EmailAddress(user_id=user.id, email=user.email, primary=True, verified=email_verified) for user in users]
    )
    audit.record_many(
        actor, "user.created", [(user, {"name": user.name, "emailVerified": email_verified}) for user in users]
    )
    return users


def _no_password() -> str:
    # What `set_unusable_password` stores, without drawing it one character at a time.
    return UNUSABLE_PASSWORD_PREFIX + secrets.token_hex(20)


def create_account(actor: Actor, *, email: str, name: str = "", email_verified: bool = False) -> User:
    return create_accounts(actor, {email: name}, email_verified=email_verified)[0]


@transaction.atomic
def rename_account(actor: Actor, *, name: str) -> User:
    user = actor.person()
    actor.require_session()
    before = {"name": user.name}
    user.name = clean_person_name(name)
    user.save(update_fields=["name"])
    audit.record_change(actor, "user.updated", user, before, {"name": user.name})
    return user
