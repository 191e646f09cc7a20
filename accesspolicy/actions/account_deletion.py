"""Deletes an account."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from accesspolicy.actions.removal import require_no_last_owner
from accesspolicy.actions.shown_tokens import end_shown_tokens, tokens_beyond
from accesspolicy.joining.exclusions import exclude
from tenancy import audit
from tenancy.authz.actors import Actor
from tenancy.authz.operators import is_operator
from tenancy.db.locks import lock_person, lock_tenants
from tenancy.errors import Forbidden, found
from tenancy.models import Kind, Status, User

RECENT_SIGN_IN = timedelta(minutes=5)


def is_recent(signed_in_at: datetime | None) -> bool:
    return signed_in_at is not None and timezone.now() - signed_in_at < RECENT_SIGN_IN


def freshly_signed_in(actor: Actor, signed_in_at: datetime | None, doing: str) -> User:
    """The actor's account, for what neither a token nor a browser that was left open may do to it."""
    user = actor.person()
    actor.require_session()
    if not is_recent(signed_in_at):
        raise Forbidden("reauthentication_required", f"Sign in again, then {doing} within five minutes.")
    return user


def delete_account(actor: Actor, *, signed_in_at: datetime | None) -> None:
    remove_account(actor, freshly_signed_in(actor, signed_in_at, "delete the account"))


@transaction.atomic
def remove_account(actor: Actor, user: User) -> None:
    """The caller has decided that the actor may."""
    lock_person(user.id)
    lock_tenants(*user.memberships.values_list("tenant_id", flat=True))
    # Whoever is admitting them somewhere else just now finishes first.
    user = found(User.objects.select_for_update().filter(id=user.id).first())
    require_no_last_owner(user.memberships.all())
    closed = user.memberships.exclude(status=Status.ACTIVE).values_list("tenant_id", "removed_at")
    exclude(user, {tenant_id: removed_at or timezone.now() for tenant_id, removed_at in closed})
    members = list(user.memberships.filter(tenant__kind=Kind.BENCH))
    end_shown_tokens(actor, tokens_beyond(user.id, {member.tenant_id for member in members}, None))
    left = [audit.Change(each.tenant_id, each, {"role": each.role}) for each in members if each.status == Status.ACTIVE]
    audit.record_changes(actor, "member.left" if actor.user_id == user.id else "member.removed", left)
    audit.record(actor, "user.deleted", user, before={"operator": True} if is_operator(user) else None)
    user.delete()
