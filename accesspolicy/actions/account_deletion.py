"""Deletes one's own account."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from accesspolicy.actions.removal import require_no_last_owner
from accesspolicy.actions.shown_tokens import end_shown_tokens, tokens_beyond
from accesspolicy.joining.exclusions import exclude
from tenancy import audit
from tenancy.authz.actors import Actor
from tenancy.db.locks import lock_person, lock_tenants
from tenancy.errors import Forbidden, found
from tenancy.models import Kind, Status, User

RECENT_SIGN_IN = timedelta(minutes=5)


def is_recent(signed_in_at: datetime | None) -> bool:
    return signed_in_at is not None and timezone.now() - signed_in_at < RECENT_SIGN_IN


@transaction.atomic
def delete_account(actor: Actor, *, signed_in_at: datetime | None) -> None:
    user = actor.person()
    actor.require_session()
    if not is_recent(signed_in_at):
        raise Forbidden("reauthentication_required", "Sign in again, then delete the account within five minutes.")
    lock_person(user.id)
    lock_tenants(*user.memberships.values_list("tenant_id", flat=True))
    # Whoever is admitting them somewhere else just now finishes first.
    user = found(User.objects.select_for_update().filter(id=user.id).first())
    require_no_last_owner(user.memberships.all())
    put_out = user.memberships.exclude(status=Status.ACTIVE).values_list("tenant_id", "removed_at")
    exclude(user, {tenant_id: removed_at or timezone.now() for tenant_id, removed_at in put_out})
    members = list(user.memberships.filter(tenant__kind=Kind.BENCH))
    end_shown_tokens(actor, tokens_beyond(user.id, {member.tenant_id for member in members}, None))
    left = [audit.Change(each.tenant_id, each, {"role": each.role}) for each in members if each.status == Status.ACTIVE]
    audit.record_changes(actor, "member.left", left)
    audit.record(actor, "user.deleted", user)
    user.delete()
