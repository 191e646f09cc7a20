"""Finds, makes and renames accounts."""

from allauth.account.models import EmailAddress
from django.db import transaction
from django.db.models import QuerySet

from tenancy import audit
from tenancy.actions.tenants import require_root
from tenancy.actors import Actor
from tenancy.addresses import clean_address
from tenancy.cleaning import clean_person_name
from tenancy.errors import Conflict, Invalid
from tenancy.locks import lock_hub
from tenancy.models import User


def accounts(actor: Actor, *, email: str | None = None) -> QuerySet[User]:
    actor.require_operator()
    return User.objects.known() if email is None else User.objects.known().filter(email=clean_address(email))


def account_by_address(actor: Actor, email: str) -> User:
    user = accounts(actor, email=email).first()
    if user is None:
        raise Invalid("unknown_user", f"No account has the address {email.strip()}.", field="email")
    return user


def evict_unproven_claims(address: str, *, keep: User | None = None) -> None:
    """Deletes an unverified self-signup for the address, and with it its password, sessions and second factors."""
    claimants = User.objects.filter(email=address).exclude(id=keep.id if keep else "")
    claimants.exclude(id__in=User.objects.known().filter(email=address)).delete()
    # A pending change to this address would otherwise receive its password resets.
    EmailAddress.objects.filter(email=address, verified=False, primary=False).exclude(user=keep).delete()


@transaction.atomic
def create_account(actor: Actor, *, email: str, name: str = "", email_verified: bool = False) -> User:
    actor.require_operator()
    require_root(actor)
    address, name = clean_address(email), clean_person_name(name)
    lock_hub()
    evict_unproven_claims(address)
    if User.objects.filter(email=address).exists():
        raise Conflict("email_taken", f"{address} already has an account.", field="email")
    user = User(email=address, name=name, vouched_for=True, provisioned=actor.kind == "partner")
    user.set_unusable_password()
    user.save()
    EmailAddress.objects.create(user=user, email=address, primary=True, verified=email_verified)
    audit.record(actor, "user.created", user, after={"name": name, "emailVerified": email_verified})
    return user


@transaction.atomic
def rename_account(actor: Actor, *, name: str) -> User:
    user = actor.person()
    actor.require_session()
    before = {"name": user.name}
    user.name = clean_person_name(name)
    user.save(update_fields=["name"])
    audit.record_change(actor, "user.updated", user, before, {"name": user.name})
    return user
