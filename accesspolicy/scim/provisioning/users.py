"""Stores, changes and deletes the provider's users."""

from collections.abc import Callable
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from accesspolicy.scim.models import ScimEmail, ScimUser, caseless
from accesspolicy.scim.provisioning import accounts, members
from accesspolicy.sso.people import domain_of
from tenancy import audit
from tenancy.authz.access import Access
from tenancy.caps import Cap, require_under_cap
from tenancy.db.bulk import insert_all, stored_fields, update_row
from tenancy.db.compiled import fetch_instances
from tenancy.db.locks import lock_addresses, lock_names
from tenancy.errors import Conflict, Invalid, TooLarge, found
from tenancy.text.addresses import normal_address
from tenancy.text.json import dumps

Resource = dict[str, Any]

MAX_USER_BYTES = 16 * 1024
MAX_EMAILS = 10
MAX_KEY_LENGTH = 256

_CHANGEABLE = [field.name for field in stored_fields(ScimUser) if field.name not in ("id", "tenant", "created_at")]


def users_in(tenant_id: str) -> QuerySet[ScimUser]:
    return ScimUser.objects.filter(tenant_id=tenant_id)


def clean_key(text: str | None, attribute: str) -> str:
    """For a value that filters find through an index."""
    if text and len(text) > MAX_KEY_LENGTH:
        raise Invalid("invalid_value", f"Keep {attribute} to {MAX_KEY_LENGTH} characters.")
    return text or ""


def _address_in(resource: Resource) -> str:
    """The primary email, or else the work one, or else a `userName` that is an address, or else any email."""
    emails = resource.get("emails", [])
    candidates = [
        *(email.get("value") for email in emails if email.get("primary")),
        *(email.get("value") for email in emails if caseless(email.get("type", "")) == "work"),
        resource["userName"],
        *(email.get("value") for email in emails),
    ]
    return next(filter(None, map(normal_address, filter(None, candidates))), "")


def _fill(user: ScimUser, resource: Resource) -> None:
    if len(dumps(resource)) > MAX_USER_BYTES or len(resource.get("emails", [])) > MAX_EMAILS:
        raise TooLarge("too_large", f"A user is at most {MAX_USER_BYTES // 1024} KiB, with {MAX_EMAILS} emails.")
    if not resource.get("userName", "").strip():
        raise Invalid("invalid_value", "A user needs a userName.")
    # Leaving `active` out lets nobody back in.
    user.resource, user.active = resource, resource.get("active", user.active)
    user.user_name = caseless(clean_key(resource["userName"], "userName"))
    user.display_name = caseless(clean_key(resource.get("displayName"), "displayName"))
    user.external_id = clean_key(resource.get("externalId"), "externalId")
    user.address = _address_in(resource)
    user.domain = domain_of(user.address)


def _emails_of(user: ScimUser) -> list[ScimEmail]:
    return [
        ScimEmail(
            user_id=user.id,
            tenant_id=user.tenant_id,
            value=caseless(clean_key(email.get("value"), "an email")),
            type=caseless(email.get("type", "")),
            primary=email.get("primary", False),
        )
        for email in user.resource.get("emails", [])
    ]


def _name_taken() -> Conflict:
    return Conflict("name_taken", "Another user has that userName.")


def _user(user_id: str) -> QuerySet[ScimUser]:
    return ScimUser.objects.filter(id=user_id)


def locked_user(access: Access, user_id: str) -> ScimUser:
    """Take this lock before any other."""
    lock_names(f"scim user {access.tenant_id} {user_id}")
    user = found(
        next((each for each in fetch_instances(_user, user_id=user_id) if each.tenant_id == access.tenant_id), None)
    )
    if user.member_id:
        user.member = members.member_with_account(user.member_id)
    return user


@transaction.atomic(savepoint=False)
def create_user(access: Access, resource: Resource) -> ScimUser:
    access.require_unexpired()
    user = ScimUser(tenant_id=access.tenant_id)
    _fill(user, resource)
    require_under_cap(access.tenant_id, Cap.DIRECTORY_USERS)
    members.settle(access, user)
    try:
        insert_all([user])
    except IntegrityError:
        raise _name_taken() from None
    insert_all(_emails_of(user))
    # `member.joined` already tells of someone whose account it made.
    if not user.made_account:
        audit.record(access, "scim_user.created", user, after={"active": user.active, "problem": user.problem or None})
    return user


@transaction.atomic(savepoint=False)
def update_user(access: Access, user_id: str, change: Callable[[Resource], Resource]) -> ScimUser:
    """`change` returns a new resource. Even one that is the same is applied to the member again."""
    user = locked_user(access, user_id)
    before, old_address, old_name = user.resource, user.address, user.name
    _fill(user, change(before))
    moved = user.address != old_address
    if moved and user.member and user.member.user:
        lock_addresses(user.member.user.email, user.address)
    had_member = user.member is not None
    members.settle(access, user)
    if had_member and not access.expired:
        accounts.follow(access, user, address=moved, name=user.name != old_name)
    changed = sorted(key for key in before.keys() | user.resource.keys() if before.get(key) != user.resource.get(key))
    if changed:
        user.modified_at = timezone.now()
    try:
        update_row(user, *_CHANGEABLE)
    except IntegrityError:
        raise _name_taken() from None
    if "emails" in changed:
        user.emails.all().delete()
        insert_all(_emails_of(user))
    # A member's suspension and return have events of their own.
    if changed and not (changed == ["active"] and user.member):
        audit.record(access, "scim_user.updated", user, after={"active": user.active, "attributes": changed})
    return user


@transaction.atomic(savepoint=False)
def delete_user(access: Access, user_id: str) -> None:
    user = locked_user(access, user_id)
    stays_in = members.remove(access, user)
    audit.record(access, "scim_user.deleted", user, after={"lastOwnerOf": stays_in} if stays_in else None)
    user.delete()
