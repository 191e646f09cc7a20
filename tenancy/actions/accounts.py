"""Finds, makes and renames accounts."""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from allauth.account.models import EmailAddress
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import transaction
from django.db.models import QuerySet

from tenancy import audit
from tenancy.actions.tenants import require_root
from tenancy.authz.actors import Actor
from tenancy.db.bulk import insert_all
from tenancy.db.locks import lock_addresses, lock_names
from tenancy.db.sql import as_array, fetch_prepared
from tenancy.errors import Conflict, Invalid
from tenancy.models import User
from tenancy.models.user import MAX_EXTERNAL_ID_LENGTH, address_is_verified
from tenancy.password_hashes import clean_password_hash
from tenancy.text.addresses import clean_address
from tenancy.text.cleaning import clean_line, clean_person_name

_CLAIMED = """
SELECT 1 FROM tenancy_user WHERE email = ANY(%s) UNION ALL SELECT 1 FROM account_emailaddress WHERE email = ANY(%s)"""


def accounts(actor: Actor, *, email: str | None = None, external_id: str | None = None) -> QuerySet[User]:
    actor.require_operator()
    users = User.objects.known().annotate(verified=address_is_verified())
    if external_id is not None:
        users = users.filter(external_id=clean_external_id(external_id) or "")
    return users if email is None else users.filter(email=clean_address(email))


def account_by_address(actor: Actor, email: str) -> User:
    user = accounts(actor, email=email).first()
    if user is None:
        raise Invalid("unknown_user", f"No account has the address {email.strip()}.", field="email")
    return user


def any_claimed(addresses: Iterable[str]) -> bool:
    """Whether any account has one of them or wants to move to it, proven or not. Far quicker than asking which."""
    return bool(fetch_prepared(_CLAIMED, [as_array(addresses)] * 2))


def evict_unproven_claims(*addresses: str, keep: User | None = None) -> None:
    """Deletes unverified self-signups for the addresses, and with them their passwords, sessions and second factors."""
    claimants = User.objects.filter(email__in=addresses).exclude(id=keep.id if keep else "")
    claimants.exclude(id__in=User.objects.known().filter(email__in=addresses)).delete()
    drop_pending_changes(*addresses, keep=keep)


def drop_pending_changes(*addresses: str, keep: User | None = None) -> None:
    """Forgets other accounts' unverified wishes to move to these addresses."""
    EmailAddress.objects.filter(email__in=addresses, verified=False, primary=False).exclude(user=keep).delete()


def clean_external_id(text: str | None) -> str | None:
    """Kept as it is written, since the product compares it. Blank means none."""
    try:
        return clean_line(text or "", field="external id", max_length=MAX_EXTERNAL_ID_LENGTH, required=False) or None
    except Invalid as refusal:
        raise Invalid("invalid_external_id", refusal.detail, field="externalId") from None


def _reserve_external_ids(*external_ids: str) -> None:
    if not external_ids:
        return
    lock_names(*(f"user external id {each}" for each in external_ids))
    if holder := User.objects.filter(external_id__in=external_ids).first():
        detail = f"{holder.email} already has the external id {holder.external_id}."
        raise Conflict("external_id_taken", detail, field="externalId")


class NewAccount(NamedTuple):
    email: str
    name: str = ""
    email_verified: bool = False
    external_id: str | None = None
    password_hash: str | None = None

    def cleaned(self) -> "NewAccount":
        return self._replace(
            email=clean_address(self.email),
            name=clean_person_name(self.name),
            external_id=clean_external_id(self.external_id),
            password_hash=clean_password_hash(self.password_hash),
        )


@transaction.atomic
def add_accounts(actor: Actor, wanted: Iterable[NewAccount], *, joining: bool = False) -> list[User]:
    """A person with no hash sets a password by resetting it. `joining` says that the caller admits them."""
    actor.require_operator()
    require_root(actor)
    return insert_accounts(actor, wanted, vouched_for=True, provisioned=joining or actor.kind == "partner")


def insert_accounts(actor: Actor, wanted: Iterable[NewAccount], *, vouched_for: bool, provisioned: bool) -> list[User]:
    """The caller has decided that the actor may, and holds a transaction."""
    by_email = {new.email: new for new in map(NewAccount.cleaned, wanted)}
    lock_addresses(*by_email)
    if any_claimed(by_email):
        evict_unproven_claims(*by_email)
        if taken := User.objects.filter(email__in=by_email).values_list("email", flat=True)[:1]:
            raise Conflict("email_taken", f"{taken[0]} already has an account.", field="email")
    return insert_at_free_addresses(actor, by_email, vouched_for=vouched_for, provisioned=provisioned)


def insert_at_free_addresses(
    actor: Actor, by_email: Mapping[str, NewAccount], *, vouched_for: bool, provisioned: bool
) -> list[User]:
    """For cleaned accounts, whose addresses the caller has locked and found unclaimed."""
    _reserve_external_ids(*(new.external_id for new in by_email.values() if new.external_id))
    users = [
        User(
            email=new.email,
            name=new.name,
            external_id=new.external_id,
            password=new.password_hash or _no_password(),
            vouched_for=vouched_for,
            provisioned=provisioned,
        )
        for new in by_email.values()
    ]
    insert_all(users)
    insert_all(
        [
            EmailAddress(user_id=user.id, email=user.email, primary=True, verified=by_email[user.email].email_verified)
            for user in users
        ]
    )
    audit.record_many(actor, "user.created", [(user, _stated(by_email[user.email])) for user in users])
    return users


def _stated(new: NewAccount) -> dict[str, Any]:
    external = {"externalId": new.external_id} if new.external_id else {}
    return {"name": new.name, "emailVerified": new.email_verified, **external}


def create_accounts(
    actor: Actor, names_by_email: Mapping[str, str], *, email_verified: bool = False, joining: bool = False
) -> list[User]:
    wanted = (NewAccount(email, name, email_verified) for email, name in names_by_email.items())
    return add_accounts(actor, wanted, joining=joining)


def _no_password() -> str:
    # What `set_unusable_password` stores, without drawing it one character at a time.
    return UNUSABLE_PASSWORD_PREFIX + secrets.token_hex(20)


def create_account(
    actor: Actor,
    *,
    email: str,
    name: str = "",
    email_verified: bool = False,
    external_id: str | None = None,
    password_hash: str | None = None,
) -> User:
    return add_accounts(actor, [NewAccount(email, name, email_verified, external_id, password_hash)])[0]


@transaction.atomic
def set_external_id(actor: Actor, user: User, external_id: str | None) -> None:
    actor.require_operator()
    before, after = user.external_id, clean_external_id(external_id)
    if after == before:
        return
    if after:
        _reserve_external_ids(after)
    user.external_id = after
    user.save(update_fields=["external_id"])
    audit.record_change(actor, "user.updated", user, {"externalId": before}, {"externalId": after})


@transaction.atomic
def rename_account(actor: Actor, *, name: str) -> User:
    user = actor.person()
    actor.require_session()
    before = {"name": user.name}
    user.name = clean_person_name(name)
    user.save(update_fields=["name"])
    audit.record_change(actor, "user.updated", user, before, {"name": user.name})
    return user
