"""Deletes one's own account."""

from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from accesspolicy.actions.members import require_not_last_owner
from accesspolicy.actions.shown_tokens import settle_shown_tokens
from accesspolicy.joining.exclusions import exclude
from tenancy import audit
from tenancy.authz.actors import Actor
from tenancy.db.locks import lock_hub, lock_tenants
from tenancy.errors import Forbidden
from tenancy.models import Kind, Status

RECENT_SIGN_IN = timedelta(minutes=5)


def is_recent(signed_in_at: datetime | None) -> bool:
    return signed_in_at is not None and timezone.now() - signed_in_at < RECENT_SIGN_IN


@transaction.atomic
def delete_account(actor: Actor, *, signed_in_at: datetime | None) -> None:
    user = actor.person()
    actor.require_session()
    if not is_recent(signed_in_at):
        raise Forbidden("reauthentication_required", "Sign in again, then delete the account within five minutes.")
    lock_hub()
    lock_tenants(*user.memberships.values_list("tenant_id", flat=True))
    for member in user.memberships.select_related("tenant"):
        require_not_last_owner(member)
        if member.status != Status.ACTIVE:
            exclude(user, member.tenant_id, member.removed_at)
        elif member.tenant.kind == Kind.BENCH:
            audit.record(actor, "member.left", member, before={"role": member.role}, tenant_id=member.tenant_id)
        member.status = Status.REMOVED
        settle_shown_tokens(actor, member)
    audit.record(actor, "user.deleted", user)
    user.delete()
